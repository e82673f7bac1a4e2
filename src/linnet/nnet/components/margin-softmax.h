#pragma once

#include "linnet/matrix/ops/basic.h"
#include "linnet/nnet/component.h"

namespace linnet::components {

/// The log-softmax of <Scale> times the cosines between the frame and each row of the weights. In
/// training, the loss takes <Margin> off the right class's cosine (Wang et al., 2018).
class AdditiveMarginSoftmax final : public ComponentImpl<AdditiveMarginSoftmax> {
 public:
  Traits GetTraits() const override {
    return {.is_fully_connected = true, .logit_margin = scale_ * margin_};
  }

  void Describe(Fields& fields) override {
    fields.Option("<Scale>", &scale_, "factor on the cosines");
    fields.Option("<Margin>", &margin_, "what `nnet-train` takes off the right class's cosine");
    fields.Option("<LearnRateCoef>", &learn_rate_coef_, kLearnRateHelp);
    fields.EndOptions();
    Require(scale_ > 0 && margin_ >= 0,
            "found <Scale> {} and <Margin> {}, expected more than 0, and 0 or more", scale_,
            margin_);
    fields.NewLine();
    fields.Token("<Weights>");
    fields.Param("weights", weights_, Shape::Matrix(OutputDim(), InputDim()), Gaussian(0.1),
                 {learn_rate_coef_});
  }

 private:
  static constexpr RowNorm kNorm{.subtract_mean = false, .weight = 1, .epsilon = 1e-24};

  struct Memory {
    MatrixBuffer frames, frame_scales, classes, class_scales, cosines_diff, classes_diff;
  };

  void Forward(ConstMatrixView in, MatrixView out, ComponentPass& pass) const override {
    auto& m = pass.Saved<Memory>();
    NormalizeRows(kNorm, in, m.frame_scales.Resize(in.NumRows(), 1, in), m.frames.ResizeLike(in));
    NormalizeRows(kNorm, weights_.Value(), m.class_scales.Resize(OutputDim(), 1, in),
                  m.classes.ResizeLike(weights_.Value()));
    MultiplyUnpacked(m.frames, m.classes, Transpose::kYes, {}, out);
    ScaleAndShift(out, scale_, 0, out);
    Activate(BasicActivation::kLogSoftmax, out, out);
  }

  void Backward(const BackwardArgs& args, ComponentPass& pass) const override {
    auto& m = pass.Saved<Memory>();
    ActivateBackward(BasicActivation::kLogSoftmax, args.out, args.out_diff,
                     m.cosines_diff.ResizeLike(args.out));
    ScaleAndShift(m.cosines_diff, scale_, 0, m.cosines_diff);
    if (const auto gradient = args.gradients.Of(weights_)) {
      MatrixProduct(1, m.cosines_diff, Transpose::kYes, m.frames, Transpose::kNo, 0,
                    m.classes_diff.ResizeLike(m.classes));
      NormalizeRowsBackward(kNorm, m.classes, m.class_scales, m.classes_diff, m.classes_diff);
      Add(m.classes_diff, *gradient);
    }
    if (args.in_diff.Empty()) return;
    MultiplyUnpacked(m.cosines_diff, m.classes, Transpose::kNo, {}, args.in_diff);
    NormalizeRowsBackward(kNorm, m.frames, m.frame_scales, args.in_diff, args.in_diff);
  }

  float scale_ = 30;
  float margin_ = 0.2F;
  float learn_rate_coef_ = 1;
  Parameter weights_;
};

}  // namespace linnet::components
