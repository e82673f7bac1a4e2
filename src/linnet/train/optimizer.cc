#include "linnet/train/optimizer.h"

#include <numeric>

#include "linnet/matrix/ops/basic.h"
#include "linnet/matrix/ops/updates.h"

namespace linnet {
namespace {

bool Decays(const ParameterSlot& slot) { return slot.form == Shape::Form::kMatrix; }

void MakeDistribution(MatrixView value) {
  Activate(BasicActivation::kRelu, value, value);
  const std::vector<double> shares = ToVector<double>(value);
  const double total = std::accumulate(shares.begin(), shares.end(), 0.0);
  ScaleAndShift(value, total > 0 ? 1 / total : 0, total > 0 ? 0 : 1.0 / value.NumCols(), value);
}

MatrixView HistoryOf(Gradients& history, const ParameterSlot& slot) {
  return history.Of(*slot.parameter).value_or(MatrixView());
}

}  // namespace

Optimizer::Optimizer(std::vector<ParameterSlot> slots)
    : statistics_(slots), slots_(std::move(slots)) {
  std::erase_if(slots_, [](const ParameterSlot& slot) {
    const UpdateRule& rule = slot.rule;
    const bool constrained =
        rule.max_norm > 0 || rule.sums_to_one || rule.penalty == UpdateRule::Penalty::kAtGlobalRate;
    return !rule.learned || (rule.learn_rate_coef == 0 && !constrained);
  });
  gradients_ = NewHistory();
  planned_.resize(slots_.size());
}

Gradients Optimizer::NewHistory() const {
  std::vector<const Parameter*> parameters;
  parameters.reserve(slots_.size());
  for (const ParameterSlot& slot : slots_) parameters.push_back(slot.parameter);
  return Gradients(parameters);
}

void Optimizer::Plan(const StepSize& size) {
  for (size_t index = 0; const ParameterSlot& slot : slots_) {
    const PlannedUpdate& plan = gradients_.PlanFor(*slot.parameter) = PlanUpdate(slot, size);
    planned_[index++] = plan.parameter != nullptr;
  }
}

void Optimizer::Step(const StepSize& size) {
  ++steps_;
  for (size_t index = 0; const ParameterSlot& slot : slots_) {
    const bool waiting =
        std::exchange(gradients_.PlanFor(*slot.parameter), {}).parameter != nullptr;
    if (waiting || !planned_[index]) Update(slot, gradients_.Spend(*slot.parameter), size);
    planned_[index++] = false;
  }
  // After all the updates, which a GPU then joins into one launch.
  for (const ParameterSlot& slot : slots_) {
    if (slot.rule.max_norm > 0) LimitRowNorms(slot.rule.max_norm, slot.parameter->Edit());
    if (slot.rule.sums_to_one) MakeDistribution(slot.parameter->Edit());
  }
}

void AdamW::Update(const ParameterSlot& slot, Gradients::Spent spent, const StepSize& size) {
  AdamUpdate({.gradient_scale = size.gradient_scale,
              .learn_rate = size.learn_rate * slot.rule.learn_rate_coef,
              .weight_decay = Decays(slot) ? weight_decay_ : 0,
              .count = StepsBegun(),
              .verdict = size.verdict,
              .clears_gradient = spent.must_clear},
             spent.gradient, HistoryOf(means_, slot), HistoryOf(squares_, slot),
             slot.parameter->Edit());
}

void Sgd::Update(const ParameterSlot& slot, Gradients::Spent spent, const StepSize& size) {
  PlannedUpdate plan = PlanUpdate(slot, size);
  plan.step.clears_gradient = spent.must_clear;
  MomentumUpdate(plan.step, spent.gradient, plan.velocity, slot.parameter->Edit());
}

PlannedUpdate Sgd::PlanUpdate(const ParameterSlot& slot, const StepSize& size) {
  const UpdateRule& rule = slot.rule;
  const double rate = size.learn_rate * rule.learn_rate_coef;
  double penalty_rate = 0;
  if (rule.penalty != UpdateRule::Penalty::kNone) {
    penalty_rate = rule.penalty == UpdateRule::Penalty::kAtOwnRate ? rate : size.learn_rate;
  }
  const double penalty = penalty_rate * size.penalty_scale;
  return {
      {.gradient_scale = size.gradient_scale,
       .learn_rate = rate,
       .momentum = rule.momentum ? options_.momentum : 0,
       .clip = rule.clip,
       .decay = penalty * options_.l2_penalty + (Decays(slot) ? rate * options_.weight_decay : 0),
       .l1 = penalty * options_.l1_penalty,
       .l1_learn_rate = penalty_rate,
       .verdict = size.verdict},
      HistoryOf(velocities_, slot),
      slot.parameter};
}

}  // namespace linnet
