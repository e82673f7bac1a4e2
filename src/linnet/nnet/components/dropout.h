#pragma once

#include "linnet/matrix/ops/basic.h"
#include "linnet/nnet/component.h"

namespace linnet::components {

/// In training, zeroes each value with probability <DropoutRate> and scales up the rest.
class DropoutLayer final : public ComponentImpl<DropoutLayer> {
 public:
  Traits GetTraits() const override { return {.is_random_in_training = true}; }
  Fusion GetFusion() const override { return {.passes_through = true}; }

  void Describe(Fields& fields) override {
    RareOption retention;
    fields.Option("<DropoutRate>", &rate_, "share of the values to drop");
    retention.List(fields, "<DropoutRetention>", "share of the values to keep");
    fields.EndOptions();
    if (retention.Given()) rate_ = 1 - retention.value;
    RequireEqualDims();
    Require(rate_ >= 0 && rate_ < 1, "found a dropout rate of {}, expected at least 0 and under 1",
            rate_);
  }

 private:
  void Forward(ConstMatrixView in, MatrixView out, ComponentPass& pass) const override {
    if (pass.options.training && rate_ > 0) {
      Dropout(in, rate_, SkipAhead(pass.seed, pass.layout.RowsBefore()), out);
    } else {
      Copy(in, out);
    }
  }

  void Backward(const BackwardArgs& args, ComponentPass& pass) const override {
    if (!args.in_diff.Empty()) Forward(args.out_diff, args.in_diff, pass);
  }

  float rate_ = 0.5F;
};

}  // namespace linnet::components
