// One optimiser step on one tensor, which also sets the gradient to zero unless it is told not to.
// Below, g is gradient_scale * gradient, and w the value.
#pragma once

#include <cstdint>

#include "linnet/matrix/matrix-buffer.h"

namespace linnet {

namespace kernels {
struct Verdict;
}

/// Clips a gradient's length, and has updates skip one that is not finite, all on the device.
class GradientGuard {
 public:
  struct Skipped {
    int steps = 0;
    double last_norm = 0;
  };

  /// The result stands in for `gradient_scale` in updates. A `max_norm` of 0 is no limit.
  const kernels::Verdict* Judge(ConstMatrixView gradient, double gradient_scale, double max_norm);
  /// Since the last call. It waits for the device.
  Skipped TakeSkipped();

 private:
  MatrixBuffer squares_;
  MatrixBuffer verdict_;
};

/// AdamW (Loshchilov and Hutter, 2019), with bias correction, as PyTorch computes it.
struct AdamStep {
  double gradient_scale = 1;
  double learn_rate = 0;
  double weight_decay = 0;
  double beta1 = 0.9;
  double beta2 = 0.999;
  double epsilon = 1e-8;
  int64_t count = 1;  // Of steps, this one included.
  const kernels::Verdict* verdict = nullptr;
  bool clears_gradient = true;
};

void AdamUpdate(const AdamStep& step, MatrixView gradient, MatrixView mean, MatrixView square,
                MatrixView value);

/// m = clip(momentum * m + g); w -= decay * w; w moves by l1 towards zero; w -= learn_rate * m.
/// Under l1, a weight that a step at `l1_learn_rate` would carry across zero becomes zero, and so
/// does its m.
struct MomentumStep {
  double gradient_scale = 1;
  double learn_rate = 0;
  double momentum = 0;  // At 0, the velocity is not used and may be empty.
  double clip = 0;
  double decay = 0;
  double l1 = 0;
  double l1_learn_rate = 0;
  const kernels::Verdict* verdict = nullptr;  // Not for MomentumUpdateByProduct.
  bool clears_gradient = true;
};

void MomentumUpdate(const MomentumStep& step, MatrixView gradient, MatrixView velocity,
                    MatrixView value);

/// The same with out_diff^T * in as the gradient, which may then never reach memory. `gradient`
/// is work space.
void MomentumUpdateByProduct(const MomentumStep& step, ConstMatrixView in, ConstMatrixView out_diff,
                             MatrixView gradient, MatrixView velocity, MatrixView value);

/// Shrinks the rows that are longer than `limit` to that length.
void LimitRowNorms(double limit, MatrixView value);

}  // namespace linnet
