#include "linnet/matrix/ops/updates.h"

#include <array>
#include <bit>
#include <cmath>

#include "linnet/matrix/ops/basic.h"
#include "linnet/matrix/ops/launch.h"
#include "linnet/matrix/ops/products.h"

namespace linnet {
namespace {

kernels::MomentumUpdate MomentumArgs(const Operation& op, const MomentumStep& step,
                                     MatrixView gradient, MatrixView velocity, MatrixView value) {
  return {.value = op.Out(value),
          .velocity = step.momentum != 0 ? op.Out(velocity) : kernels::Out{},
          .gradient = op.Out(gradient),
          .gradient_scale = step.gradient_scale,
          .momentum = step.momentum,
          .clip = step.clip,
          .step = step.learn_rate,
          .decay = step.decay,
          .l1 = step.l1,
          .l1_step = step.l1_learn_rate,
          .verdict = op.Objects(step.verdict),
          .clears = step.clears_gradient};
}

using VerdictValues = std::array<double, sizeof(kernels::Verdict) / sizeof(double)>;

}  // namespace

const kernels::Verdict* GradientGuard::Judge(ConstMatrixView gradient, double gradient_scale,
                                             double max_norm) {
  if (verdict_.NumRows() == 0)
    SetZero(verdict_.Resize(1, VerdictValues().size(), DataType::kDouble, gradient.GetDevice()));
  auto* verdict = reinterpret_cast<kernels::Verdict*>(verdict_.View().Data());
  RowDots(gradient, gradient, squares_.Resize(gradient.NumRows(), 1, gradient));
  const ConstMatrixView squares = squares_.View().Reshaped(1, gradient.NumRows());
  const Operation op("JudgeGradient", squares);
  op.Run(kernels::JudgeGradient{{}, op.In(squares), op.Objects(verdict), gradient_scale, max_norm});
  return verdict;
}

GradientGuard::Skipped GradientGuard::TakeSkipped() {
  if (verdict_.NumRows() == 0) return {};
  VerdictValues values{};
  Copy(verdict_, ViewOf(values));
  SetZero(verdict_);
  const auto verdict = std::bit_cast<kernels::Verdict>(values);
  return {static_cast<int>(verdict.skipped_steps), verdict.last_bad_norm};
}

void AdamUpdate(const AdamStep& step, MatrixView gradient, MatrixView mean, MatrixView square,
                MatrixView value) {
  const auto correction = [&](double beta) { return 1 / (1 - std::pow(beta, step.count)); };
  const Operation op("AdamUpdate", value);
  op.Run(kernels::AdamUpdate{op.Out(value), op.Out(mean), op.Out(square), op.Out(gradient),
                             step.gradient_scale, step.beta1, step.beta2,
                             step.learn_rate * correction(step.beta1), correction(step.beta2),
                             step.epsilon, step.learn_rate * step.weight_decay,
                             op.Objects(step.verdict), step.clears_gradient});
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
