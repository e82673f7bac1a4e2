#pragma once

#include <functional>

#include "linnet/nnet/nnet-pass.h"
#include "linnet/train/loss.h"
#include "linnet/train/optimizer.h"
#include "linnet/train/schedule.h"

namespace linnet {

struct TrainerOptions {
  Schedule schedule;
  uint64_t seed = 0;
  /// Components at the end of the network that the loss stands in for.
  int omitted = 0;
  /// Whether the gradient is a mean over the batch. Kaldi's is a sum.
  bool average = true;
  /// The gradient is shrunk to this length; 0 is no limit.
  double max_gradient_norm = 0;
  bool carry_state = false;
  bool kaldi_habits = false;
  /// Sees each step's whole gradient before the update, and may change it and the totals.
  std::function<void(Gradients&, LossTotals&)> review;
};

/// The one training loop: batches go through a network and a loss, and an optimiser follows.
class Trainer {
 public:
  using BatchCallback = FunctionRef<void(const LossTotals& batch)>;

  /// With no optimiser it only measures: dropout is off, and the network does not change.
  Trainer(const Nnet& nnet, Optimizer* optimizer, const TrainerOptions& options);

  /// Throws if the loss or the gradient stops being finite.
  LossTotals RunEpoch(
      BatchSource& source, Loss& loss, BatchCallback after_batch = [](const LossTotals&) {});

  /// Goes on as if this many steps had been taken.
  void Resume(int64_t steps) { steps_ = steps; }
  int64_t Steps() const { return steps_; }
  int64_t Rows() const { return rows_; }

 private:
  LossTotals Step(Loss& loss);
  void RequireFinite(double value, std::string_view what) const;

  Optimizer* optimizer_;
  TrainerOptions options_;
  NnetPass pass_;
  Batch batch_;
  Batch next_batch_;
  MatrixBuffer diff_;
  int64_t steps_ = 0;
  int64_t rows_ = 0;
};

}  // namespace linnet
