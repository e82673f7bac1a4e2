#pragma once

#include <cmath>

#include "linnet/matrix/ops.h"
#include "linnet/matrix/sequence-ops.h"
#include "linnet/nnet/component.h"

namespace linnet::components {

/// A convolution over frames, padded with zeros so that their number stays. The weights have a
/// column for each output, and a row for each tap (oldest first) and input of that output's group.
class TimeConvolution final : public ComponentImpl<TimeConvolution> {
 public:
  bool LooksAcrossFrames() const override { return taps_ > 1; }
  Reach GetReach() const override {
    const int64_t span = (taps_ - 1) * int64_t{dilation_};
    return causal_ ? Reach{span, 0} : Reach{span / 2, span - span / 2};
  }

  void Describe(Fields& fields) override {
    float range = -1;
    fields.Option("<KernelSize>", &taps_, "taps", Fields::Use::kRequired);
    fields.Option("<Dilation>", &dilation_, "frames between taps");
    fields.Option("<Groups>", &groups_, "equal blocks of inputs, each with its own outputs");
    fields.Option("<Causal>", &causal_,
                  "the last tap is the present frame; otherwise the middle one is");
    fields.Option("<LearnRateCoef>", &learn_rate_coef_, kLearnRateHelp);
    fields.Option("<BiasLearnRateCoef>", &bias_learn_rate_coef_, kBiasLearnRateHelp);
    fields.Option("<ParamRange>", &range,
                  "first values are uniform within this; -1 is 1/√rows of weights",
                  Fields::Use::kPrototype);
    fields.EndOptions();
    RequireDim("<KernelSize>", taps_);
    RequireDim("<Dilation>", dilation_);
    RequireDim("<KernelSize> times <Dilation>", int64_t{taps_} * dilation_);
    RequireDim("<KernelSize> times the inputs", int64_t{taps_} * InputDim());
    Require(groups_ >= 1 && InputDim() % groups_ == 0 && OutputDim() % groups_ == 0,
            "found <Groups> {}, expected a divisor of the {} inputs and the {} outputs", groups_,
            InputDim(), OutputDim());
    const int rows = taps_ * InputDim() / groups_;
    if (range < 0) range = 1 / std::sqrt(static_cast<float>(rows));
    fields.NewLine();
    fields.Token("<Weights>");
    fields.Param("weights", weights_, Shape::Matrix(rows, OutputDim()), Uniform(range),
                 {learn_rate_coef_});
    fields.Token("<Bias>");
    fields.Param("bias", bias_, Shape::Vector(OutputDim()), Uniform(range),
                 {bias_learn_rate_coef_});
  }

 private:
  struct Memory {
    MatrixBuffer patches;  // For each frame, by group, then tap, then input.
    MatrixBuffer patches_diff;
  };

  /// Each column then has a filter of its own, which needs no product.
  bool IsDepthwise() const { return groups_ == InputDim() && groups_ == OutputDim(); }
  Taps From(int tap) const {
    return {tap * dilation_ - static_cast<int>(GetReach().past), dilation_};
  }

  template <typename View>
  static View Block(View view, int index, int count) {
    return view.Cols(index * (view.NumCols() / count), view.NumCols() / count);
  }

  void Prepare(Device device, DataType type) override {
    Fill(1, ones_.Resize(1, InputDim() / groups_, type, device));
  }

  void Forward(ConstMatrixView in, MatrixView out, ComponentPass& pass) const override {
    if (IsDepthwise()) {
      SetZero(out);
      AddFilteredFrames(in, pass.layout, weights_.Value(), From(0), out);
      Add(bias_.Value(), out);
      return;
    }
    const MatrixView patches =
        pass.Saved<Memory>().patches.Resize(in.NumRows(), taps_ * InputDim(), in);
    SetZero(patches);
    for (int g = 0; g < groups_; ++g) {
      const MatrixView own = Block(patches, g, groups_);
      for (int tap = 0; tap < taps_; ++tap)
        AddFilteredFrames(Block(in, g, groups_), pass.layout, ones_, From(tap),
                          Block(own, tap, taps_));
      if (groups_ == 1 && !pass.options.training) {
        weights_.Plain().MultiplyAddBias(patches, bias_.Value(), out);
      } else {
        MultiplyUnpacked(own, Block(weights_.Value(), g, groups_), Transpose::kNo,
                         Block(bias_.Value(), g, groups_), Block(out, g, groups_));
      }
    }
  }

  void Backward(const BackwardArgs& args, ComponentPass& pass) const override {
    if (const auto gradient = args.gradients.Of(bias_)) AddColumnSums(args.out_diff, *gradient);
    const auto gradient = args.gradients.Of(weights_);
    SetZero(args.in_diff);
    if (IsDepthwise()) {
      if (gradient) AddFilterGradient(args.in, args.out_diff, pass.layout, From(0), *gradient);
      if (!args.in_diff.Empty())
        AddFilteredFrames(args.out_diff, pass.layout, weights_.Value(), From(0).Mirrored(),
                          args.in_diff);
      return;
    }
    auto& [patches, patches_diff] = pass.Saved<Memory>();
    for (int g = 0; g < groups_; ++g) {
      const ConstMatrixView own = Block(patches.View(), g, groups_);
      const ConstMatrixView out_diff = Block(args.out_diff, g, groups_);
      if (gradient)
        MatrixProduct(1, own, Transpose::kYes, out_diff, Transpose::kNo, 1,
                      Block(*gradient, g, groups_));
      if (args.in_diff.Empty()) continue;
      MultiplyUnpacked(out_diff, Block(weights_.Value(), g, groups_), Transpose::kYes, {},
                       patches_diff.ResizeLike(own));
      for (int tap = 0; tap < taps_; ++tap)
        AddFilteredFrames(Block(patches_diff.View(), tap, taps_), pass.layout, ones_,
                          From(tap).Mirrored(), Block(args.in_diff, g, groups_));
    }
  }

  int taps_ = 0;
  int dilation_ = 1;
  int groups_ = 1;
  bool causal_ = false;
  float learn_rate_coef_ = 1;
  float bias_learn_rate_coef_ = 1;
  Parameter weights_;
  Parameter bias_;
  MatrixBuffer ones_;  // As a filter of one tap, it shifts frames.
};

}  // namespace linnet::components
