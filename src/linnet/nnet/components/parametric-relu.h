#pragma once

#include <algorithm>

#include "linnet/matrix/ops/basic.h"
#include "linnet/nnet/component.h"

namespace linnet::components {

/// alpha * x where x >= 0, and beta * x elsewhere, with both slopes learned for each column.
class ParametricRelu final : public ComponentImpl<ParametricRelu> {
 public:
  void Describe(Fields& fields) override {
    float first_alpha = 1;
    float first_beta = 0;
    fields.Option("<AlphaLearnRateCoef>", &alpha_learn_rate_coef_,
                  "factor on the learning rate of the slopes above 0");
    fields.Option("<BetaLearnRateCoef>", &beta_learn_rate_coef_,
                  "factor on the learning rate of the slopes below 0");
    fields.Option("<Alpha>", &first_alpha, "first slope above 0", Fields::Use::kPrototype);
    fields.Option("<Beta>", &first_beta, "first slope below 0", Fields::Use::kPrototype);
    fields.EndOptions();
    RequireEqualDims();
    fields.NewLine();
    fields.Param("alpha", alpha_, Shape::Vector(InputDim()), Constant(first_alpha),
                 {std::max(alpha_learn_rate_coef_, 0.0F)});
    fields.Param("beta", beta_, Shape::Vector(InputDim()), Constant(first_beta),
                 {std::max(beta_learn_rate_coef_, 0.0F)});
  }

 private:
  struct Memory {
    MatrixBuffer above;  // x where it is positive, else 0.
    MatrixBuffer below;  // x where it is negative, else 0.
    MatrixBuffer below_diff;
  };

  void Forward(ConstMatrixView in, MatrixView out, ComponentPass& pass) const override {
    auto& memory = pass.Saved<Memory>();
    Activate(BasicActivation::kRelu, in, memory.above.ResizeLike(in));
    AddScaled(1, in, -1, memory.above, memory.below.ResizeLike(in));
    MultiplyElements(memory.above, alpha_.Value(), out);
    MultiplyElements(memory.below, beta_.Value(), out, Write::kAdd);
  }

  void Backward(const BackwardArgs& args, ComponentPass& pass) const override {
    auto& [above, below, below_diff] = pass.Saved<Memory>();
    if (const auto gradient = args.gradients.Of(alpha_))
      AddColumnDots(above, args.out_diff, *gradient);
    if (const auto gradient = args.gradients.Of(beta_))
      AddColumnDots(below, args.out_diff, *gradient);
    if (args.in_diff.Empty()) return;
    ScaleAndShift(args.in, -1, 0, below_diff.ResizeLike(args.in));
    ActivateBackward(BasicActivation::kRelu, below_diff, args.out_diff, below_diff);
    AddScaled(1, args.out_diff, -1, below_diff, args.in_diff);
    MultiplyElements(args.in_diff, alpha_.Value(), args.in_diff);
    MultiplyElements(below_diff, beta_.Value(), args.in_diff, Write::kAdd);
  }

  float alpha_learn_rate_coef_ = 0;
  float beta_learn_rate_coef_ = 0;
  Parameter alpha_;
  Parameter beta_;
};

}  // namespace linnet::components
