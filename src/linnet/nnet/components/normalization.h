#pragma once

#include "linnet/matrix/ops.h"
#include "linnet/nnet/component.h"

namespace linnet::components {

/// Scales each frame to length 1. A frame of zeros stays zeros.
class LengthNorm final : public ComponentImpl<LengthNorm> {
 public:
  void Describe(Fields& fields) override {
    fields.EndOptions();
    RequireEqualDims();
  }

 private:
  static constexpr RowNorm kNorm{.subtract_mean = false, .weight = 1, .epsilon = 1e-36};

  void Forward(ConstMatrixView in, MatrixView out, ComponentPass& pass) const override {
    NormalizeRows(kNorm, in, pass.Saved<MatrixBuffer>().Resize(in.NumRows(), 1, in), out);
  }

  void Backward(const BackwardArgs& args, ComponentPass& pass) const override {
    if (args.in_diff.Empty()) return;
    NormalizeRowsBackward(kNorm, args.out, pass.Saved<MatrixBuffer>(), args.out_diff, args.in_diff);
  }
};

/// Gives each frame mean 0 and variance 1, then a learned scale and bias, as PyTorch does.
class LayerNorm final : public ComponentImpl<LayerNorm> {
 public:
  void Describe(Fields& fields) override {
    fields.Option("<Epsilon>", &epsilon_, "added to the variance");
    fields.Option("<LearnRateCoef>", &learn_rate_coef_, kLearnRateHelp);
    fields.Option("<BiasLearnRateCoef>", &bias_learn_rate_coef_, kBiasLearnRateHelp);
    fields.EndOptions();
    RequireEqualDims();
    Require(epsilon_ > 0, "found <Epsilon> {}, expected more than 0", epsilon_);
    fields.NewLine();
    fields.Token("<Scale>");
    fields.Param("scale", scale_, Shape::Vector(InputDim()), Constant(1), {learn_rate_coef_});
    fields.Token("<Bias>");
    fields.Param("bias", bias_, Shape::Vector(InputDim()), Constant(0), {bias_learn_rate_coef_});
  }

 private:
  struct Memory {
    MatrixBuffer normalized;
    MatrixBuffer row_scales;
  };

  RowNorm Norm() const {
    return {.subtract_mean = true, .weight = 1.0 / InputDim(), .epsilon = epsilon_};
  }

  void Forward(ConstMatrixView in, MatrixView out, ComponentPass& pass) const override {
    auto& [normalized, row_scales] = pass.Saved<Memory>();
    NormalizeRows(Norm(), in, row_scales.Resize(in.NumRows(), 1, in), normalized.ResizeLike(in));
    MultiplyElements(normalized, scale_.Value(), out);
    Add(bias_.Value(), out);
  }

  void Backward(const BackwardArgs& args, ComponentPass& pass) const override {
    const auto& [normalized, row_scales] = pass.Saved<Memory>();
    if (const auto gradient = args.gradients.Of(scale_))
      AddColumnDots(normalized, args.out_diff, *gradient);
    if (const auto gradient = args.gradients.Of(bias_)) AddColumnSums(args.out_diff, *gradient);
    if (args.in_diff.Empty()) return;
    MultiplyElements(args.out_diff, scale_.Value(), args.in_diff);
    NormalizeRowsBackward(Norm(), normalized, row_scales, args.in_diff, args.in_diff);
  }

  float epsilon_ = 1e-5F;
  float learn_rate_coef_ = 1;
  float bias_learn_rate_coef_ = 1;
  Parameter scale_;
  Parameter bias_;
};

}  // namespace linnet::components
