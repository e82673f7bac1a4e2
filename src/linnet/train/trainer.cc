#include "linnet/train/trainer.h"

#include "linnet/base/background.h"
#include "linnet/base/thread-pool.h"
#include "linnet/matrix/backend.h"
#include "linnet/matrix/ops/basic.h"

namespace linnet {

Trainer::Trainer(const Nnet& nnet, Optimizer* optimizer, const TrainerOptions& options)
    : optimizer_(optimizer),
      options_(options),
      pass_(nnet,
            {.training = optimizer != nullptr,
             .keep_for_backward = optimizer != nullptr,
             .carry_state = options.carry_state,
             .kaldi_habits = options.kaldi_habits,
             .statistics = optimizer != nullptr ? &optimizer->Statistics() : nullptr},
            options.omitted, options.skipped),
      backend_(nnet.GetDevice().GetBackend()) {
  if (options_.steps_ahead == 0) options_.steps_ahead = backend_.StepsAhead();
  if (optimizer != nullptr && backend_.AtPrecision(Precision::kFp16) == &backend_)
    loss_scale_ = options.first_loss_scale;
}

void Trainer::Resume(int64_t steps, LossScale scale) {
  steps_ = steps_read_ = steps;
  if (scale.factor > 0) loss_scale_ = scale;
}

LossTotals Trainer::RunEpoch(BatchSource& source, Loss& loss, BatchCallback after_batch) {
  LossTotals totals;
  bool more = false;
  const auto fetch = [&] {
    next_batch_.Clear();
    more = source.Next(next_batch_);
  };
  const bool overlaps = NumThreads() > 1;
  Background background;
  LossTotals unread;
  const auto report = [&] {
    totals += unread += Read(loss);
    after_batch(std::exchange(unread, {}));
  };
  fetch();
  while (more) {
    std::swap(batch_, next_batch_);
    if (overlaps) background.Start([&] { WithoutPool(fetch); });
    unread += Step(loss);
    ++steps_;
    rows_ += batch_.features.NumRows();
    if (IsTimeToRead()) report();
    if (overlaps) {
      background.Await();
    } else {
      fetch();
    }
  }
  if (steps_read_ < steps_) report();
  return totals;
}

LossTotals Trainer::Step(Loss& loss) {
  pass_.SetSeed(RandomBits(options_.seed, steps_));
  loss.SetSeed(RandomBits(~options_.seed, steps_));
  LossTotals totals;
  // The update is a run of its own, because it differs from step to step more often than the rest.
  backend_.RunTogether([&] {
    if (batch_.features.NumRows() > 0) {
      const ConstMatrixView output = pass_.Forward(batch_.features, batch_.layout);
      const MatrixView diff = optimizer_ != nullptr ? diff_.ResizeLike(output) : MatrixView();
      totals = loss.Start(batch_, output, diff);
    }
    if (options_.steps_ahead == 1) totals += loss.Collect();
    RequireFinite(totals.loss, "loss", steps_ + 1);
    if (optimizer_ != nullptr) Backward(loss, totals);
  });
  if (optimizer_ != nullptr) Update(totals);
  return totals;
}

StepSize Trainer::StepSizeFor(const LossTotals& totals) const {
  const double share = options_.average && totals.weight > 0 ? 1 / totals.weight : 1;
  const int64_t rows = std::max<int64_t>(batch_.padded_rows, batch_.features.NumRows());
  return {.learn_rate = options_.schedule.At(steps_),
          .gradient_scale = share / optimizer_->GetGradients().loss_scale,
          .penalty_scale = static_cast<double>(rows)};
}

void Trainer::Backward(Loss& loss, const LossTotals& totals) {
  Gradients& gradients = optimizer_->GetGradients();
  gradients.loss_scale = ScalesLoss() ? loss_scale_.factor : 1;
  if (!GuardsGradient() && !options_.review) optimizer_->Plan(StepSizeFor(totals));
  if (batch_.features.NumRows() == 0) return;
  loss.Backward(gradients, diff_);
  pass_.Backward(diff_, gradients);
}

void Trainer::Update(LossTotals& totals) {
  Gradients& gradients = optimizer_->GetGradients();
  if (options_.review) options_.review(gradients, totals);
  StepSize size = StepSizeFor(totals);
  backend_.RunTogether([&] {
    if (GuardsGradient())
      size.verdict = guard_.Judge(gradients.All(), size.gradient_scale, options_.max_gradient_norm);
    optimizer_->Step(size);
  });
}

bool Trainer::IsTimeToRead() const {
  // A new loss scale may overflow in every step, and each of those would be lost.
  return steps_ % options_.steps_ahead == 0 ||
         (loss_scale_.factor > 0 && loss_scale_.calm_steps == 0);
}

LossTotals Trainer::Read(Loss& loss) {
  const LossTotals rest = loss.Collect();
  RequireFinite(rest.loss, "loss", steps_);
  const GradientGuard::Skipped skipped = guard_.TakeSkipped();
  if (skipped.steps > 0 && loss_scale_.factor > 1) {
    loss_scale_.AfterOverflow();
  } else if (skipped.steps > 0) {
    RequireFinite(skipped.last_norm, "gradient", steps_);
  } else if (loss_scale_.factor > 0) {
    loss_scale_.AfterCalm(static_cast<int>(steps_ - steps_read_));
  }
  steps_read_ = steps_;
  return rest;
}

void Trainer::RequireFinite(double value, std::string_view what, int64_t last) const {
  if (std::isfinite(value)) return;
  const std::string near =
      batch_.keys.empty() ? "" : fmt::format(", at utterance '{}'", batch_.keys.back());
  const std::string place = last == steps_read_ + 1
                                ? fmt::format("batch {}{}", last, near)
                                : fmt::format("batches {} to {}", steps_read_ + 1, last);
  throw Error("the {} is {} in {}, expected a finite number. {}", what, value, place,
              optimizer_ != nullptr && last > 1 ? "Training has diverged; try a lower --learn-rate."
                                                : "The network overflows on these features.");
}

}  // namespace linnet
