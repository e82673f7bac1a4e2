#include "linnet/train/trainer.h"

#include "linnet/base/background.h"
#include "linnet/base/thread-pool.h"
#include "linnet/matrix/ops.h"

namespace linnet {

Trainer::Trainer(const Nnet& nnet, Optimizer* optimizer, const TrainerOptions& options)
    : optimizer_(optimizer),
      options_(options),
      pass_(nnet,
            {.training = optimizer != nullptr,
             .keep_for_backward = optimizer != nullptr,
             .carry_state = options.carry_state,
             .kaldi_habits = options.kaldi_habits},
            options.omitted) {}

LossTotals Trainer::RunEpoch(BatchSource& source, Loss& loss, BatchCallback after_batch) {
  LossTotals totals;
  bool more = false;
  const auto fetch = [&] {
    next_batch_.Clear();
    more = source.Next(next_batch_);
  };
  const bool overlaps = NumThreads() > 1;
  Background background;
  fetch();
  while (more) {
    std::swap(batch_, next_batch_);
    if (overlaps) background.Start([&] { WithoutPool(fetch); });
    const LossTotals step = Step(loss);
    ++steps_;
    rows_ += batch_.features.NumRows();
    totals += step;
    after_batch(step);
    overlaps ? background.Await() : fetch();
  }
  return totals;
}

LossTotals Trainer::Step(Loss& loss) {
  pass_.SetSeed(RandomBits(options_.seed, steps_));
  LossTotals totals;
  const int rows = batch_.features.NumRows();
  if (rows > 0) {
    const ConstMatrixView output = pass_.Forward(batch_.features, batch_.layout);
    totals = loss.Evaluate(batch_, output,
                           optimizer_ != nullptr ? diff_.ResizeLike(output) : MatrixView());
  }
  RequireFinite(totals.loss, "loss");
  if (optimizer_ == nullptr) return totals;

  Gradients& gradients = optimizer_->GetGradients();
  const auto step_size = [&] {
    return StepSize{
        .learn_rate = options_.schedule.At(steps_),
        .gradient_scale = options_.average && totals.weight > 0 ? 1 / totals.weight : 1,
        .penalty_scale = static_cast<double>(std::max<int64_t>(batch_.padded_rows, rows))};
  };
  if (options_.max_gradient_norm == 0 && !options_.review) optimizer_->Plan(step_size());
  if (rows > 0) pass_.Backward(diff_, gradients);
  if (options_.review) options_.review(gradients, totals);
  StepSize size = step_size();
  if (options_.max_gradient_norm > 0) {
    const double norm = size.gradient_scale * std::sqrt(SumOfSquares(gradients.All()));
    RequireFinite(norm, "gradient");
    if (norm > options_.max_gradient_norm) size.gradient_scale *= options_.max_gradient_norm / norm;
  }
  optimizer_->Step(size);
  return totals;
}

void Trainer::RequireFinite(double value, std::string_view what) const {
  if (std::isfinite(value)) return;
  const std::string near =
      batch_.keys.empty() ? "" : fmt::format(", at utterance '{}'", batch_.keys.back());
  throw Error(
      "the {} is {} in batch {}{}, expected a finite number. {}", what, value, steps_ + 1, near,
      optimizer_ != nullptr && steps_ > 0 ? "Training has diverged; try a lower --learn-rate."
                                          : "The network overflows on these features.");
}

}  // namespace linnet
