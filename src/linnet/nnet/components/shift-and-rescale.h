#pragma once

#include "linnet/matrix/ops/basic.h"
#include "linnet/nnet/component.h"

namespace linnet::components {

/// The base of components that hold one value for each column.
class PerColumn : public Component {
 protected:
  void DescribeAs(std::string_view name, Fields& fields) {
    float start = 0;
    fields.Option("<LearnRateCoef>", &learn_rate_coef_, kLearnRateHelp);
    fields.Option("<InitParam>", &start, "every first value", Fields::Use::kPrototype);
    fields.EndOptions();
    RequireEqualDims();
    // Kaldi trains these without momentum, whatever --momentum says.
    fields.Param(name, values_, Shape::Vector(InputDim()), Constant(start),
                 {.learn_rate_coef = learn_rate_coef_, .momentum = false});
  }

  float learn_rate_coef_ = 1;
  Parameter values_;
};

class AddShift final : public ComponentImpl<AddShift, PerColumn> {
 public:
  Traits GetTraits() const override { return {.normalizing = Normalizing::kShift}; }

  void Describe(Fields& fields) override { DescribeAs("shift_data", fields); }

 private:
  void Forward(ConstMatrixView in, MatrixView out, ComponentPass& /*pass*/) const override {
    AddScaled(1, in, 1, values_.Value(), out);
  }

  void Backward(const BackwardArgs& args, ComponentPass& /*pass*/) const override {
    if (!args.in_diff.Empty()) Copy(args.out_diff, args.in_diff);
    if (const auto gradient = args.gradients.Of(values_)) AddColumnSums(args.out_diff, *gradient);
  }
};

class Rescale final : public ComponentImpl<Rescale, PerColumn> {
 public:
  Traits GetTraits() const override { return {.normalizing = Normalizing::kScale}; }

  void Describe(Fields& fields) override { DescribeAs("scale_data", fields); }

 private:
  void Forward(ConstMatrixView in, MatrixView out, ComponentPass& /*pass*/) const override {
    MultiplyElements(in, values_.Value(), out);
  }

  void Backward(const BackwardArgs& args, ComponentPass& /*pass*/) const override {
    if (!args.in_diff.Empty()) MultiplyElements(args.out_diff, values_.Value(), args.in_diff);
    if (const auto gradient = args.gradients.Of(values_))
      AddColumnDots(args.in, args.out_diff, *gradient);
  }
};

}  // namespace linnet::components
