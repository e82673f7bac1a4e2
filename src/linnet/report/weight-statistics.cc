#include "linnet/report/weight-statistics.h"

#include <algorithm>
#include <cmath>

namespace linnet {
namespace {

template <typename T>
WeightStatistics StatisticsOf(ConstMatrixView values) {
  constexpr int kBins = WeightStatistics::kBins;
  const auto count = static_cast<double>(values.Size());
  T least = values.HostRow<T>(0)[0];
  T most = least;
  double sum = 0;
  for (int row = 0; row < values.NumRows(); ++row) {
    for (const T value : values.HostRow<T>(row)) {
      least = std::min(least, value);
      most = std::max(most, value);
      sum += value;
    }
  }
  WeightStatistics result{
      .least = least, .most = most, .mean = least, .deviation = 0, .counts = {}};
  if (least == most) {
    result.counts[kBins / 2] = values.Size();
    return result;
  }

  // A second pass, as the bins need the range, and the squares lose fewer digits about the mean.
  result.mean = sum / count;
  const double bins_per_unit = kBins / (result.most - result.least);
  double squares = 0;
  for (int row = 0; row < values.NumRows(); ++row) {
    for (const double value : values.HostRow<T>(row)) {
      squares += (value - result.mean) * (value - result.mean);
      const double bin = std::min<double>(kBins - 1, (value - result.least) * bins_per_unit);
      ++result.counts[static_cast<int>(bin)];
    }
  }
  result.deviation = std::sqrt(squares / count);
  return result;
}

}  // namespace

WeightStatistics WeightStatistics::Of(ConstMatrixView values) {
  return values.Type() == DataType::kFloat ? StatisticsOf<float>(values)
                                           : StatisticsOf<double>(values);
}

}  // namespace linnet
