#pragma once

#include <vector>

#include "linnet/nnet/nnet.h"
#include "linnet/nnet/run/running-statistics.h"

namespace linnet {

struct StepSize {
  double learn_rate = 0;
  double gradient_scale = 1;
  /// What Kaldi's penalties are multiplied by: the rows that the gradient is a sum over.
  double penalty_scale = 1;
  /// If there is one, it has the gradient's scale, and may skip the step.
  const kernels::Verdict* verdict = nullptr;
};

/// Owns the gradients of the trainable ones among some parameters, and turns them into changes.
class Optimizer {
 public:
  explicit Optimizer(std::vector<ParameterSlot> slots);
  virtual ~Optimizer() = default;

  Gradients& GetGradients() { return gradients_; }
  /// Those among its slots, which a pass in training keeps up to date.
  const RunningStatistics& Statistics() const { return statistics_; }
  bool HasParameters() const { return !slots_.empty(); }
  /// Before a backward pass, gives the size of the Step that will follow it. The pass may then
  /// update weights itself, and their gradients stay zero.
  void Plan(const StepSize& size);
  /// Updates the parameters and clears the gradients.
  void Step(const StepSize& size);

  const std::vector<ParameterSlot>& Slots() const { return slots_; }
  /// What it remembers for each slot, by name, for a checkpoint to save and restore.
  virtual std::vector<std::pair<std::string_view, Gradients*>> Histories() = 0;
  void Resume(int64_t steps) { steps_ = steps; }

 protected:
  virtual void Update(const ParameterSlot& slot, Gradients::Spent spent, const StepSize& size) = 0;
  /// Nothing if the rule cannot be planned.
  virtual PlannedUpdate PlanUpdate(const ParameterSlot& /*slot*/, const StepSize& /*size*/) {
    return {};
  }

  /// Zeros in the shape of the gradients, for what an optimiser remembers.
  Gradients NewHistory() const;
  int64_t StepsBegun() const { return steps_; }

 private:
  RunningStatistics statistics_;
  std::vector<ParameterSlot> slots_;
  Gradients gradients_;
  int64_t steps_ = 0;
  std::vector<bool> planned_;  // For each slot.
};

/// Weight decay reaches matrices, not biases or other vectors.
class AdamW final : public Optimizer {
 public:
  AdamW(std::vector<ParameterSlot> slots, double weight_decay)
      : Optimizer(std::move(slots)),
        weight_decay_(weight_decay),
        means_(NewHistory()),
        squares_(NewHistory()) {}

  std::vector<std::pair<std::string_view, Gradients*>> Histories() override {
    return {{"mean", &means_}, {"square", &squares_}};
  }

 private:
  void Update(const ParameterSlot& slot, Gradients::Spent spent, const StepSize& size) override;

  double weight_decay_;
  Gradients means_;
  Gradients squares_;
};

struct SgdOptions {
  float momentum = 0;
  float weight_decay = 0;  // As in AdamW.
  // Kaldi's penalties, which reach the parameters whose UpdateRule says so.
  float l2_penalty = 0;
  float l1_penalty = 0;
};

/// Gradient descent with momentum, by each parameter's UpdateRule.
class Sgd final : public Optimizer {
 public:
  Sgd(std::vector<ParameterSlot> slots, const SgdOptions& options)
      : Optimizer(std::move(slots)),
        options_(options),
        velocities_(options.momentum != 0 ? NewHistory() : Gradients()) {}

  std::vector<std::pair<std::string_view, Gradients*>> Histories() override {
    return {{"velocity", &velocities_}};
  }

 private:
  void Update(const ParameterSlot& slot, Gradients::Spent spent, const StepSize& size) override;
  PlannedUpdate PlanUpdate(const ParameterSlot& slot, const StepSize& size) override;

  SgdOptions options_;
  Gradients velocities_;
};

}  // namespace linnet
