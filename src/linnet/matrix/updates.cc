#include "linnet/matrix/updates.h"

#include <cmath>

#include "linnet/matrix/launch.h"
#include "linnet/matrix/products.h"

namespace linnet {
namespace {

kernels::MomentumUpdate MomentumArgs(const Operation& op, const MomentumStep& step,
                                     MatrixView gradient, MatrixView velocity, MatrixView value) {
  return {op.Out(value),    step.momentum != 0 ? op.Out(velocity) : kernels::Out{},
          op.Out(gradient), step.gradient_scale,
          step.momentum,    step.clip,
          step.learn_rate,  step.decay,
          step.l1,          step.l1_learn_rate};
}

}  // namespace

void AdamUpdate(const AdamStep& step, MatrixView gradient, MatrixView mean, MatrixView square,
                MatrixView value) {
  const auto correction = [&](double beta) { return 1 / (1 - std::pow(beta, step.count)); };
  const Operation op("AdamUpdate", value);
  op.Run(kernels::AdamUpdate{op.Out(value), op.Out(mean), op.Out(square), op.Out(gradient),
                             step.gradient_scale, step.beta1, step.beta2,
                             step.learn_rate * correction(step.beta1), correction(step.beta2),
                             step.epsilon, step.learn_rate * step.weight_decay});
}

void MomentumUpdate(const MomentumStep& step, MatrixView gradient, MatrixView velocity,
                    MatrixView value) {
  const Operation op("MomentumUpdate", value);
  op.Run(MomentumArgs(op, step, gradient, velocity, value));
}

void MomentumUpdateByProduct(const MomentumStep& step, ConstMatrixView in, ConstMatrixView out_diff,
                             MatrixView gradient, MatrixView velocity, MatrixView value) {
  const Operation op("UpdateByProduct", value);
  op.In(in, in.NumRows(), value.NumCols());
  op.In(out_diff, in.NumRows(), value.NumRows());
  if (!in.Empty() && !value.Empty()) {
    const ProfileScope scope("UpdateByProduct", value.GetDevice());
    if (value.GetDevice().GetBackend().TryMultiplyAndUpdate(
            {1, out_diff, Transpose::kYes, in, Transpose::kNo, 0, gradient},
            MomentumArgs(op, step, gradient, velocity, value)))
      return;
  }
  MatrixProduct(1, out_diff, Transpose::kYes, in, Transpose::kNo, 0, gradient);
  MomentumUpdate(step, gradient, velocity, value);
}

void LimitRowNorms(double limit, MatrixView value) {
  const Operation op("LimitRowNorms", value);
  op.Run(kernels::LimitRowNorms{{}, op.Out(value), limit});
}

}  // namespace linnet
