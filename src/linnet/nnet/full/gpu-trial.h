// Doing some work on a GPU and on the CPU, so that a faulty GPU gives no result at all.
#pragma once

#include <string>
#include <vector>

#include "linnet/base/function-ref.h"
#include "linnet/matrix/view.h"

namespace linnet {

/// What a trial has computed.
class TrialResults {
 public:
  /// A gradient jumps where rounding takes a value across a ReLU's kink, so it gets more slack, and
  /// so does a measure of some steps of training.
  enum class Kind : uint8_t { kValues, kGradient, kMeasureOfSteps };

  /// Of a large matrix, it keeps some evenly spaced values.
  void Add(std::string what, ConstMatrixView values, Kind kind = Kind::kValues);
  bool AreFinite() const;
  /// Empty unless one of them is further from the CPU's than rounding at this precision explains.
  std::string FaultAgainst(const TrialResults& of_cpu, Precision precision) const;

 private:
  struct Result {
    std::string what;
    Kind kind;
    std::vector<float> values;
  };

  std::vector<Result> results_;
};

/// Work that comes a third time becomes a graph, and a first time may differ from the others.
inline constexpr int kRepeatsForGraph = 5;

/// It must give the same on any device, and is to be run `repeats` times over.
using Trial = FunctionRef<TrialResults(Device device, int repeats)>;

/// Empty if the GPU gives the CPU's results, and otherwise what is wrong with it.
std::string FaultInTrial(Device gpu, Trial trial, const TrialResults& of_cpu);

/// Steps the GPU down until it passes, with a warning for each step: no graphs, the grid's time
/// loop, the stepwise one, and then fp32. Returns the device that passed, or throws the last fault.
Device SteppedDownGpu(Device gpu, Trial trial, const TrialResults& of_cpu);

}  // namespace linnet
