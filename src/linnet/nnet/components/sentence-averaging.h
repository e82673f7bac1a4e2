#pragma once

#include "linnet/base/text.h"
#include "linnet/matrix/ops/basic.h"
#include "linnet/matrix/ops/sequences.h"
#include "linnet/nnet/components/nested.h"

namespace linnet::components {

/// Every frame becomes its sequence's sum, over (length + <Shrinkage>) unless <OnlySumming>.
class SimpleSentenceAveraging final : public ComponentImpl<SimpleSentenceAveraging> {
 public:
  FrameContext GetContext() const override { return {.whole = true}; }
  bool LooksAcrossFrames() const override { return true; }

  void Describe(Fields& fields) override {
    // Listed first, so that reading meets it before the plain form that writing needs.
    fields.Option("<OnlySumming>", TaggedValues::Custom{&only_summing_, ReadOnlySumming},
                  "do not divide", Fields::Use::kOldName);
    fields.Option("<GradientBoost>", &gradient_boost_,
                  "factor on the derivative, in Kaldi's trainers");
    fields.Option("<Shrinkage>", &shrinkage_, "added to the number of frames");
    fields.Option("<OnlySumming>", &only_summing_, "do not divide");
    fields.EndOptions();
    RequireEqualDims();
    Require(shrinkage_ >= 0, "found <Shrinkage> {}, expected 0 or more", shrinkage_);
  }

 private:
  /// Old models have a number after the flag, which means nothing.
  static void ReadOnlySumming(Reader& reader, std::string_view /*name*/, void* target) {
    *static_cast<bool*>(target) = reader.ReadBool();
    if (!reader.AtEnd() && !reader.AtTag()) reader.ReadFloat();
  }

  SequenceWeight Weight(double scale) const {
    return only_summing_ ? SequenceWeight{scale, 0, 1} : SequenceWeight{scale, 1, shrinkage_};
  }

  void Forward(ConstMatrixView in, MatrixView out, ComponentPass& pass) const override {
    PoolSequences(in, pass.layout, Weight(1), out);
  }

  void Backward(const BackwardArgs& args, ComponentPass& pass) const override {
    if (args.in_diff.Empty()) return;
    PoolSequences(args.out_diff, pass.layout,
                  Weight(pass.options.kaldi_habits ? gradient_boost_ : 1), args.in_diff);
  }

  float gradient_boost_ = 100;
  float shrinkage_ = 0;
  bool only_summing_ = false;
};

/// Every frame becomes its sequence's means, followed by its standard deviations.
class StatisticsPooling final : public ComponentImpl<StatisticsPooling> {
 public:
  bool LooksAcrossFrames() const override { return true; }
  FrameContext GetContext() const override { return {.whole = true}; }

  void Describe(Fields& fields) override {
    fields.Option("<Epsilon>", &epsilon_, "added to the variance");
    fields.EndOptions();
    DeriveOutputDim(int64_t{2} * InputDim(), "twice the inputs");
    Require(epsilon_ > 0, "found <Epsilon> {}, expected more than 0", epsilon_);
  }

 private:
  void Forward(ConstMatrixView in, MatrixView out, ComponentPass& pass) const override {
    const MatrixView means = out.Cols(0, InputDim());
    const MatrixView deviations = out.Cols(InputDim(), InputDim());
    const MatrixView squares = pass.Saved<MatrixBuffer>().ResizeLike(in);
    PoolSequences(in, pass.layout, {}, means);
    AddScaled(1, in, -1, means, squares);
    MultiplyElements(squares, squares, squares);
    PoolSequences(squares, pass.layout, {}, deviations);
    ScaleAndShift(deviations, 1, epsilon_, deviations);
    Sqrt(deviations, deviations);
  }

  void Backward(const BackwardArgs& args, ComponentPass& pass) const override {
    if (args.in_diff.Empty()) return;
    const int dim = InputDim();
    const MatrixView pooled = pass.Saved<MatrixBuffer>().ResizeLike(args.out);
    PoolSequences(args.out_diff, pass.layout, {}, pooled);
    AddScaled(1, args.in, -1, args.out.Cols(0, dim), args.in_diff);
    DivideElements(args.in_diff, args.out.Cols(dim, dim), args.in_diff);
    MultiplyElements(args.in_diff, pooled.Cols(dim, dim), args.in_diff);
    Add(pooled.Cols(0, dim), args.in_diff);
  }

  float epsilon_ = 1e-5F;
};

/// A nested network's mean output over the sequence, followed by the frame itself.
class SentenceAveraging final : public ComponentImpl<SentenceAveraging> {
 public:
  FrameContext GetContext() const override {
    return {.by_state = Component::GetContext().by_state, .whole = true};
  }
  bool LooksAcrossFrames() const override { return true; }

  void Describe(Fields& fields) override {
    std::string model_file;
    std::string prototype_file;
    float without_effect = 0;
    fields.Option("<NestedNnetFilename>", &model_file, "the nested network's model file",
                  Fields::Use::kPrototype);
    fields.Option("<NestedNnetProto>", &prototype_file, "the nested network's prototype file",
                  Fields::Use::kPrototype);
    fields.Option("<LearnRateFactor>", &without_effect, "accepted, with no effect",
                  Fields::Use::kPrototype);
    fields.EndOptions();
    if (const Fields::Start* start = fields.Starting()) {
      nested_ = NamedNetwork(*start, model_file, prototype_file,
                             "<NestedNnetFilename> and <NestedNnetProto>");
    }
    fields.Network("nested_network", nested_);
    Require(nested_.InputDim() == InputDim(), "the nested network has {} inputs, expected {}",
            nested_.InputDim(), InputDim());
    DeriveOutputDim(nested_.OutputDim() + InputDim(),
                    "the nested network's outputs and the inputs");
  }

 private:
  void Forward(ConstMatrixView in, MatrixView out, ComponentPass& pass) const override {
    const int width = nested_.OutputDim();
    PoolSequences(pass.Nested(0, nested_).Forward(in, pass.layout), pass.layout, {},
                  out.Cols(0, width));
    Copy(in, out.Cols(width, InputDim()));
  }

  void Backward(const BackwardArgs& args, ComponentPass& pass) const override {
    const int width = nested_.OutputDim();
    const ConstMatrixView mean_diff = args.out_diff.Cols(0, width);
    const MatrixView nested_diff = pass.Saved<MatrixBuffer>().ResizeLike(mean_diff);
    PoolSequences(mean_diff, pass.layout, {}, nested_diff);
    pass.Nested(0, nested_).Backward(nested_diff, args.gradients, args.in_diff);
    if (!args.in_diff.Empty()) Add(args.out_diff.Cols(width, InputDim()), args.in_diff);
  }

  Nnet nested_;
};

}  // namespace linnet::components
