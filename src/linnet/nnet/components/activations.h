#pragma once

#include <limits>

#include "linnet/base/text.h"
#include "linnet/matrix/ops/basic.h"
#include "linnet/nnet/components/image-options.h"

namespace linnet::components {

/// A function of each element, with no parameters.
class Nonlinearity final : public ComponentImpl<Nonlinearity> {
 public:
  explicit Nonlinearity(Activation::Kind kind) : kind_(kind) {}

  Traits GetTraits() const override {
    return {.output = kind_ == kSigmoid ? OutputKind::kSeparateProbabilities : OutputKind::kScores};
  }
  Fusion GetFusion() const override { return {.activation = GetActivation()}; }

  void Describe(Fields& fields) override {
    ListOptions(fields);
    fields.EndOptions();
    RequireEqualDims();
    if (approximation_ != "none" && approximation_ != "tanh")
      throw Error("<Approximation>: {}", Mismatch(approximation_, "none or tanh"));
    Require(least_ <= most_, "found <Min> {}, expected at most <Max>, {}", least_, most_);
  }

 private:
  using enum Activation::Kind;
  static constexpr float kLargest = std::numeric_limits<float>::max();

  void ListOptions(Fields& fields) {
    switch (kind_) {
      case kGelu:
        fields.Option("<Approximation>", &approximation_, "`none`, or `tanh` for the faster form");
        break;
      case kElu: fields.Option("<Alpha>", &alpha_, "how far below 0 it levels off"); break;
      case kLeakyRelu: fields.Option("<Slope>", &slope_, "below 0"); break;
      case kClip:
        fields.OptionUnless(-kLargest, "<Min>", &least_, "the least output");
        fields.OptionUnless(kLargest, "<Max>", &most_, "the greatest output");
        break;
      case kLog:
      case kSqrt: fields.Option("<Offset>", &offset_, "added to the input first"); break;
      case kPower:
        fields.Option("<Exponent>", &exponent_, "a negative input needs a whole one",
                      Fields::Use::kRequired);
        break;
      default: break;
    }
  }

  Activation GetActivation() const {
    switch (kind_) {
      case kGelu: return {approximation_ == "tanh" ? kGeluByTanh : kGelu};
      case kElu: return {kind_, alpha_};
      case kLeakyRelu: return {kind_, slope_};
      case kClip: return {kind_, least_, most_};
      case kPower: return Activation::Power(exponent_);
      default: return {kind_, offset_};
    }
  }

  void Forward(ConstMatrixView in, MatrixView out, ComponentPass& /*pass*/) const override {
    Activate(GetActivation(), in, out);
  }

  void Backward(const BackwardArgs& args, ComponentPass& /*pass*/) const override {
    if (args.in_diff.Empty()) return;
    ActivateBackward(GetActivation(), args.in, args.out, args.out_diff, args.in_diff);
  }

  Activation::Kind kind_;
  std::string approximation_ = "none";
  float alpha_ = 1;
  float slope_ = 0.01F;
  float least_ = -kLargest;
  float most_ = kLargest;
  float offset_ = 0;
  float exponent_ = 1;
};

/// It is no Activation, because each kind of those is compiled into the products for every target.
class Exponential final : public ComponentImpl<Exponential> {
 public:
  void Describe(Fields& fields) override {
    fields.EndOptions();
    RequireEqualDims();
  }

 private:
  void Forward(ConstMatrixView in, MatrixView out, ComponentPass& /*pass*/) const override {
    Exp(in, out);
  }

  void Backward(const BackwardArgs& args, ComponentPass& /*pass*/) const override {
    if (!args.in_diff.Empty()) MultiplyElements(args.out_diff, args.out, args.in_diff);
  }
};

/// The gated linear unit: the first half of the channels, times the sigmoid of the second.
class Glu final : public ComponentImpl<Glu> {
 public:
  void Describe(Fields& fields) override {
    bands_.List(fields);
    fields.EndOptions();
    const int channels = bands_.ChannelsOf(InputDim());
    Require(channels % 2 == 0, "found {} channels, expected an even number", channels);
    DeriveOutputDim(InputDim() / 2, "half of the inputs");
  }

 private:
  template <typename View>
  View Half(View frames, int index) const {
    const View places = bands_.Places(frames);
    return places.Cols(index * places.NumCols() / 2, places.NumCols() / 2);
  }

  void Forward(ConstMatrixView in, MatrixView out, ComponentPass& pass) const override {
    const MatrixView gates = pass.Saved<MatrixBuffer>().ResizeLike(Half(in, 1));
    Activate(BasicActivation::kSigmoid, Half(in, 1), gates);
    MultiplyElements(Half(in, 0), gates, bands_.Places(out));
  }

  void Backward(const BackwardArgs& args, ComponentPass& pass) const override {
    if (args.in_diff.Empty()) return;
    const ConstMatrixView gates = pass.Saved<MatrixBuffer>();
    const ConstMatrixView out_diff = bands_.Places(args.out_diff);
    const MatrixView gates_diff = Half(args.in_diff, 1);
    MultiplyElements(out_diff, gates, Half(args.in_diff, 0));
    MultiplyElements(out_diff, Half(args.in, 0), gates_diff);
    ActivateBackward(BasicActivation::kSigmoid, gates, gates_diff, gates_diff);
  }

  Bands bands_;
};

/// A softmax, or its logarithm, with its true derivative in every trainer.
class ExactSoftmax final : public ComponentImpl<ExactSoftmax> {
 public:
  explicit ExactSoftmax(BasicActivation activation) : activation_(activation) {}

  Traits GetTraits() const override {
    const bool is_log = activation_ == BasicActivation::kLogSoftmax;
    return {.output = is_log ? OutputKind::kLogProbabilities : OutputKind::kProbabilities};
  }

  void Describe(Fields& fields) override {
    fields.EndOptions();
    RequireEqualDims();
  }

 private:
  void Forward(ConstMatrixView in, MatrixView out, ComponentPass& /*pass*/) const override {
    Activate(activation_, in, out);
  }

  void Backward(const BackwardArgs& args, ComponentPass& /*pass*/) const override {
    if (!args.in_diff.Empty()) ActivateBackward(activation_, args.out, args.out_diff, args.in_diff);
  }

  BasicActivation activation_;
};

/// Kaldi's losses give the derivative at the logits, so under its habits this passes it through.
class Softmax final : public ComponentImpl<Softmax> {
 public:
  Traits GetTraits() const override {
    return {.output = OutputKind::kProbabilities, .is_kaldi_softmax = true};
  }

  void Describe(Fields& fields) override {
    fields.EndOptions();
    RequireEqualDims();
  }

 private:
  void Forward(ConstMatrixView in, MatrixView out, ComponentPass& /*pass*/) const override {
    Activate(BasicActivation::kSoftmax, in, out);
  }

  void Backward(const BackwardArgs& args, ComponentPass& pass) const override {
    if (args.in_diff.Empty()) return;
    if (pass.options.kaldi_habits) {
      Copy(args.out_diff, args.in_diff);
    } else {
      ActivateBackward(BasicActivation::kSoftmax, args.out, args.out_diff, args.in_diff);
    }
  }
};

}  // namespace linnet::components
