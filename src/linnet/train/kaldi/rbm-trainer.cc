#include "linnet/train/kaldi/rbm-trainer.h"

#include <cmath>
#include <numeric>

#include "linnet/base/log.h"

namespace linnet {
namespace {

double Deviation(ConstMatrixView values, MatrixBuffer& sums) {
  SetZero(sums.Resize(1, values.NumCols(), values));
  AddColumnSums(values, sums);
  const std::vector<double> columns = ToVector<double>(sums);
  const auto count = static_cast<double>(values.Size());
  const double mean = std::accumulate(columns.begin(), columns.end(), 0.0) / count;
  return std::sqrt(std::max(SumOfSquares(values) / count - mean * mean, 0.0));
}

}  // namespace

RbmTrainer::RbmTrainer(components::Rbm& rbm, const RbmOptions& options, uint64_t seed)
    : rbm_(rbm),
      options_(options),
      seed_(seed),
      momentum_(options.momentum),
      learn_rate_(options.learn_rate * (1 - momentum_)) {
  SetZero(weights_velocity_.ResizeLike(rbm.weights.Value()));
  SetZero(visible_velocity_.ResizeLike(rbm.visible_bias.Value()));
  SetZero(hidden_velocity_.ResizeLike(rbm.hidden_bias.Value()));
}

LossTotals RbmTrainer::Step(ConstMatrixView frames) {
  const ConstMatrixView weights = rbm_.weights.Value();
  visible_.Assign(frames, weights.Type(), weights.GetDevice());
  rbm_.HiddenMeans(visible_, hidden_.Resize(frames.NumRows(), rbm_.OutputDim(), weights));
  Sample(rbm_.HiddenIsBinary() ? Distribution::kBernoulli : Distribution::kGaussian, hidden_,
         RandomBits(seed_, frames_), sample_.ResizeLike(hidden_));
  rbm_.VisibleMeans(sample_, model_visible_.ResizeLike(visible_));
  rbm_.HiddenMeans(model_visible_, model_hidden_.ResizeLike(hidden_));

  AddScaled(1, visible_, -1, model_visible_, scratch_.ResizeLike(visible_));
  const LossTotals totals{.loss = SumOfSquares(scratch_) / 2,
                          .weight = static_cast<double>(frames.NumRows())};
  Require(std::isfinite(totals.loss),
          "the loss is {} after {} frames, expected a finite number. Training has diverged; try a "
          "lower --learn-rate.",
          totals.loss, frames_);
  if (rbm_.VisibleIsBinary() || !Tame()) Update();
  frames_ += frames.NumRows();
  AdvanceSchedule();
  return totals;
}

bool RbmTrainer::Tame() {
  const double data = Deviation(visible_, sums_);
  const double model = Deviation(model_visible_, sums_);
  if (model <= 2 * data) return false;
  LINNET_WARN(
      "The reconstruction's deviation is {:g} and the data's {:g}: shrinking the weights and the "
      "learning rate",
      model, data);
  for (const ParameterSlot& slot : rbm_.Parameters()) {
    const MatrixView value = slot.parameter->Edit();
    ScaleAndShift(value, data / model, 0, value);
  }
  learn_rate_ *= 0.9;
  for (MatrixBuffer* velocity : {&weights_velocity_, &visible_velocity_, &hidden_velocity_})
    SetZero(*velocity);
  return true;
}

void RbmTrainer::Update() {
  const double step = learn_rate_ / visible_.NumRows();
  MatrixProduct(step, hidden_, Transpose::kYes, visible_, Transpose::kNo, momentum_,
                weights_velocity_);
  MatrixProduct(-step, model_hidden_, Transpose::kYes, model_visible_, Transpose::kNo, 1,
                weights_velocity_);
  AddScaled(1, weights_velocity_, -learn_rate_ * options_.l2_penalty, rbm_.weights.Value(),
            weights_velocity_);
  Add(weights_velocity_, rbm_.weights.Edit());
  UpdateBias(visible_, model_visible_, visible_velocity_, rbm_.visible_bias);
  UpdateBias(hidden_, model_hidden_, hidden_velocity_, rbm_.hidden_bias);
}

void RbmTrainer::UpdateBias(ConstMatrixView data, ConstMatrixView model, MatrixBuffer& velocity,
                            Parameter& bias) {
  const double step = learn_rate_ / data.NumRows();
  AddScaled(step, data, -step, model, scratch_.ResizeLike(data));
  ScaleAndShift(velocity, momentum_, 0, velocity);
  AddColumnSums(scratch_, velocity);
  Add(velocity, bias.Edit());
}

void RbmTrainer::AdvanceSchedule() {
  const int64_t period = frames_ / options_.momentum_step_period;
  if (std::exchange(period_, period) == period) return;
  const double share = std::min(static_cast<double>(period) / options_.momentum_steps, 1.0);
  const double scheduled =
      std::lerp(double{options_.momentum}, double{options_.momentum_max}, share);
  learn_rate_ = options_.learn_rate * (1 - scheduled);
  momentum_ = options_.with_bug ? options_.momentum_max : scheduled;
}

}  // namespace linnet
