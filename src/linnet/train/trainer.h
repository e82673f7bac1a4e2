#pragma once

#include <functional>

#include "linnet/nnet/run/nnet-pass.h"
#include "linnet/train/loss-scale.h"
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
  /// The steps between waits for the device; 0 is its own choice. With more than 1, the totals that
  /// `review` sees lack the loss.
  int steps_ahead = 0;
  /// Components at the start of the network that the batches have been through already.
  int skipped = 0;
  /// At fp16.
  LossScale first_loss_scale = {LossScale::kFirst};
};

/// The one training loop: batches go through a network and a loss, and an optimiser follows.
class Trainer {
 public:
  /// Gets the totals of the steps since its last call, once they are known.
  using BatchCallback = FunctionRef<void(const LossTotals& steps)>;

  /// With no optimiser it only measures: dropout is off, and the network does not change.
  Trainer(const Nnet& nnet, Optimizer* optimizer, const TrainerOptions& options);

  /// Throws if the loss or the gradient stops being finite.
  LossTotals RunEpoch(
      BatchSource& source, Loss& loss, BatchCallback after_batch = [](const LossTotals&) {});

  /// Goes on as if this many steps had been taken.
  void Resume(int64_t steps, LossScale scale);
  LossScale GetLossScale() const { return loss_scale_; }
  int64_t Steps() const { return steps_; }
  int64_t Rows() const { return rows_; }

 private:
  LossTotals Step(Loss& loss);
  StepSize StepSizeFor(const LossTotals& totals) const;
  void Backward(Loss& loss, const LossTotals& totals);
  void Update(LossTotals& totals);
  bool ScalesLoss() const { return loss_scale_.factor > 0; }
  bool GuardsGradient() const { return ScalesLoss() || options_.max_gradient_norm > 0; }
  bool IsTimeToRead() const;
  /// Waits for the steps that are queued, and returns the rest of their totals.
  LossTotals Read(Loss& loss);
  /// `last` is the latest step that may be the cause, counted from 1.
  void RequireFinite(double value, std::string_view what, int64_t last) const;

  Optimizer* optimizer_;
  TrainerOptions options_;
  NnetPass pass_;
  Batch batch_;
  Batch next_batch_;
  MatrixBuffer diff_;
  Backend& backend_;
  GradientGuard guard_;
  LossScale loss_scale_;
  int64_t steps_ = 0;
  int64_t steps_read_ = 0;
  int64_t rows_ = 0;
};

}  // namespace linnet
