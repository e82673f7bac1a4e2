#pragma once

#include "linnet/matrix/ops/basic.h"
#include "linnet/nnet/components/image-options.h"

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

/// The base of components that standardise values, and then give each channel a learned scale and
/// perhaps a bias.
class NormLayer : public Component {
 public:
  Traits GetTraits() const override { return {.normalizing = Normalizing::kFully}; }

 protected:
  void ListNormOptions(Fields& fields, bool has_bias) {
    fields.Option("<Epsilon>", &epsilon_, "added to the variance");
    fields.Option("<LearnRateCoef>", &learn_rate_coef_, kLearnRateHelp);
    if (has_bias) fields.Option("<BiasLearnRateCoef>", &bias_learn_rate_coef_, kBiasLearnRateHelp);
    bands_.List(fields);
  }

  /// Call it after EndOptions.
  void ListScaleAndBias(Fields& fields, bool has_bias) {
    RequireEqualDims();
    Require(epsilon_ > 0, "found <Epsilon> {}, expected more than 0", epsilon_);
    const Shape shape = Shape::Vector(Channels());
    fields.NewLine();
    fields.Token("<Scale>");
    fields.Param("scale", scale_, shape, Constant(1), {learn_rate_coef_});
    if (!has_bias) return;
    fields.Token("<Bias>");
    fields.Param("bias", bias_, shape, Constant(0), {bias_learn_rate_coef_});
  }

  int Channels() const { return bands_.ChannelsOf(InputDim()); }

  // These take frames, not places.
  void ScaleAndBias(ConstMatrixView normalized, MatrixView out) const {
    MultiplyElements(bands_.Places(normalized), scale_.Value(), bands_.Places(out));
    if (!bias_.Empty()) Add(bias_.Value(), bands_.Places(out));
  }
  void AddScaleAndBiasGradients(ConstMatrixView normalized, const BackwardArgs& args) const {
    const ConstMatrixView out_diff = bands_.Places(args.out_diff);
    if (const auto gradient = args.gradients.Of(scale_))
      AddColumnDots(bands_.Places(normalized), out_diff, *gradient);
    if (const auto gradient = args.gradients.Of(bias_)) AddColumnSums(out_diff, *gradient);
  }
  /// Also leaves the derivative at the normalised values in `args.in_diff`.
  void ScaleAndBiasBackward(ConstMatrixView normalized, const BackwardArgs& args) const {
    AddScaleAndBiasGradients(normalized, args);
    if (!args.in_diff.Empty())
      MultiplyElements(bands_.Places(args.out_diff), scale_.Value(), bands_.Places(args.in_diff));
  }

  float epsilon_ = 1e-5F;
  Bands bands_;
  Parameter scale_;
  Parameter bias_;  // May be empty.

 private:
  float learn_rate_coef_ = 1;
  float bias_learn_rate_coef_ = 1;
};

/// Over each frame's channels, as PyTorch's LayerNorm. RMSNorm leaves out the mean and the bias.
class LayerNorm final : public ComponentImpl<LayerNorm, NormLayer> {
 public:
  explicit LayerNorm(bool centres) : centres_(centres) {}

  void Describe(Fields& fields) override {
    ListNormOptions(fields, /*has_bias=*/centres_);
    fields.EndOptions();
    ListScaleAndBias(fields, /*has_bias=*/centres_);
  }

 private:
  struct Memory {
    MatrixBuffer normalized;
    MatrixBuffer row_scales;
  };

  RowNorm Norm() const {
    return {.subtract_mean = centres_, .weight = 1.0 / Channels(), .epsilon = epsilon_};
  }

  void Forward(ConstMatrixView in, MatrixView out, ComponentPass& pass) const override {
    auto& memory = pass.Saved<Memory>();
    const MatrixView normalized =
        pass.options.keep_for_backward ? memory.normalized.ResizeLike(in) : out;
    const ConstMatrixView places = bands_.Places(in);
    NormalizeRows(Norm(), places, memory.row_scales.Resize(places.NumRows(), 1, in),
                  bands_.Places(normalized), {scale_.Value(), bias_.Value(), bands_.Places(out)});
  }

  void Backward(const BackwardArgs& args, ComponentPass& pass) const override {
    const auto& [normalized, row_scales] = pass.Saved<Memory>();
    AddScaleAndBiasGradients(normalized, args);
    if (args.in_diff.Empty()) return;
    NormalizeRowsBackward(Norm(), bands_.Places(normalized.View()), row_scales,
                          bands_.Places(args.out_diff), bands_.Places(args.in_diff),
                          scale_.Value());
  }

  bool centres_;
};

}  // namespace linnet::components
