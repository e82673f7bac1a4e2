#pragma once

#include <array>
#include <cstdint>

#include "linnet/matrix/view.h"

namespace linnet {

/// How the values of a matrix are spread.
struct WeightStatistics {
  static constexpr int kBins = 32;

  /// The matrix must be on the CPU and hold some values, all finite. It is not copied.
  static WeightStatistics Of(ConstMatrixView values);

  double least;
  double most;
  double mean;
  double deviation;
  /// In equal steps from the least to the most. If those are equal, all are in the middle.
  std::array<int64_t, kBins> counts;
};

}  // namespace linnet
