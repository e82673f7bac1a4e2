#pragma once

#include "linnet/matrix/ops.h"
#include "linnet/nnet/component.h"

namespace linnet::components {

/// A function of each frame with no parameters.
class Nonlinearity final : public ComponentImpl<Nonlinearity> {
 public:
  explicit Nonlinearity(Activation activation) : activation_(activation) {}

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

  Activation activation_;
};

/// Kaldi's losses give the derivative at the logits, so under its habits this passes it through.
class Softmax final : public ComponentImpl<Softmax> {
 public:
  void Describe(Fields& fields) override {
    fields.EndOptions();
    RequireEqualDims();
  }

 private:
  void Forward(ConstMatrixView in, MatrixView out, ComponentPass& /*pass*/) const override {
    Activate(Activation::kSoftmax, in, out);
  }

  void Backward(const BackwardArgs& args, ComponentPass& pass) const override {
    if (args.in_diff.Empty()) return;
    if (pass.options.kaldi_habits) {
      Copy(args.out_diff, args.in_diff);
    } else {
      ActivateBackward(Activation::kSoftmax, args.out, args.out_diff, args.in_diff);
    }
  }
};

}  // namespace linnet::components
