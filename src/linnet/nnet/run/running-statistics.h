#pragma once

#include <unordered_map>

#include "linnet/matrix/ops/basic.h"
#include "linnet/nnet/component.h"

namespace linnet {

/// Lets batch normalisation update its running mean and variance, though components are const
/// during a pass.
class RunningStatistics {
 public:
  /// Those among the slots.
  explicit RunningStatistics(const std::vector<ParameterSlot>& slots) {
    for (const ParameterSlot& slot : slots) {
      if (slot.rule.tracked) editable_[slot.parameter] = slot.parameter;
    }
  }

  bool Holds(const Parameter& statistic) const { return editable_.contains(&statistic); }

  /// statistic = (1 - rate) * statistic + rate * factor * observed.
  void Track(const Parameter& statistic, double rate, double factor,
             ConstMatrixView observed) const {
    const MatrixView value = editable_.at(&statistic)->Edit();
    AddScaled(1 - rate, value, rate * factor, observed, value);
  }

 private:
  std::unordered_map<const Parameter*, Parameter*> editable_;
};

}  // namespace linnet
