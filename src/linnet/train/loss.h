#pragma once

#include "linnet/matrix/ops/gather.h"
#include "linnet/matrix/ops/losses.h"
#include "linnet/matrix/ops/sequences.h"
#include "linnet/matrix/parameter.h"
#include "linnet/train/batch.h"

namespace linnet {

/// Sums over one batch or many.
struct LossTotals {
  double loss = 0;
  double weight = 0;          // What the loss is averaged over: frames, or their weights.
  double target_entropy = 0;  // The least that a cross-entropy could be.
  double errors = 0;
  double scored = 0;  // What the errors are out of.

  double Mean() const { return weight > 0 ? loss / weight : 0; }
  double ErrorPercent() const { return scored > 0 ? 100 * errors / scored : 0; }

  LossTotals& operator+=(const LossTotals& other) {
    loss += other.loss;
    weight += other.weight;
    target_entropy += other.target_entropy;
    errors += other.errors;
    scored += other.scored;
    return *this;
  }
};

class Loss {
 public:
  virtual ~Loss() = default;

  /// Sets `diff` to the derivative of the summed loss, unless it is empty. Returns the weight, and
  /// whatever else is known without waiting for the device.
  virtual LossTotals Start(const Batch& batch, ConstMatrixView output, MatrixView diff) = 0;
  /// The rest of the totals, of all batches since the last call.
  virtual LossTotals Collect() { return {}; }
  /// After Start, in training: gives `diff` the gradients' loss scale. A loss that has parameters
  /// adds their gradients here, and may leave `diff` unset until now.
  virtual void Backward(Gradients& gradients, MatrixView diff);
  /// For a loss with random choices of its own, before each step.
  virtual void SetSeed(uint64_t /*seed*/) {}

  LossTotals Evaluate(const Batch& batch, ConstMatrixView output, MatrixView diff) {
    LossTotals totals = Start(batch, output, diff);
    return totals += Collect();
  }
};

/// CTC on logits. Without a derivative to compute, it also counts the greedy path's label errors.
class CtcLoss final : public Loss {
 public:
  explicit CtcLoss(int blank = 0) : ctc_(blank) {}

  LossTotals Start(const Batch& batch, ConstMatrixView output, MatrixView diff) override;
  LossTotals Collect() override;

 private:
  Ctc ctc_;
  MatrixBuffer losses_;
  RunningSums sums_;
};

/// A batch's targets as a sparse matrix on the device.
class SparseTargets {
 public:
  /// matrix += factor * targets.
  void AddTo(const Posterior& targets, double factor, MatrixView matrix);

 private:
  Entries entries_;
  MatrixBuffer values_;
};

/// Cross-entropy against each frame's weighted targets. The derivative is always that at the
/// logits.
class CrossEntropyLoss final : public Loss {
 public:
  enum class Input : uint8_t { kLogits, kProbabilities };

  /// In training, `margin` is taken off the logits of the targets.
  explicit CrossEntropyLoss(Input input, double margin = 0) : input_(input), margin_(margin) {}

  LossTotals Start(const Batch& batch, ConstMatrixView output, MatrixView diff) override;
  LossTotals Collect() override;

 private:
  Input input_;
  double margin_;
  CrossEntropy kernel_;
  MatrixBuffer results_;
  RunningSums sums_;
  SparseTargets targets_;
  MatrixBuffer lowered_;
};

/// Cross-entropy of each sequence's mean logits. Its frames share one target, and a weight of 1.
class PooledLoss final : public Loss {
 public:
  explicit PooledLoss(double margin) : loss_(CrossEntropyLoss::Input::kLogits, margin) {}

  LossTotals Start(const Batch& batch, ConstMatrixView output, MatrixView diff) override;
  LossTotals Collect() override;

 private:
  CrossEntropyLoss loss_;
  MatrixBuffer means_;
  MatrixBuffer means_diff_;
};

/// Lets a loss on two classes serve a network with one logit, that of the second against the first.
class OneLogitLoss final : public Loss {
 public:
  /// It must outlive this.
  explicit OneLogitLoss(Loss& loss) : loss_(loss) {}

  LossTotals Start(const Batch& batch, ConstMatrixView output, MatrixView diff) override;
  LossTotals Collect() override { return loss_.Collect(); }

 private:
  Loss& loss_;
  MatrixBuffer pairs_;
  MatrixBuffer pairs_diff_;
};

/// Half the squared distance to each frame's targets, times the frame's weight.
class SquaredErrorLoss final : public Loss {
 public:
  LossTotals Start(const Batch& batch, ConstMatrixView output, MatrixView diff) override;
  LossTotals Collect() override;

 private:
  SparseTargets targets_;
  MatrixBuffer errors_;
  MatrixBuffer weights_;
  MatrixBuffer squares_;
  RunningSums sums_;
};

}  // namespace linnet
