#include "linnet/train/normalization.h"

#include <algorithm>
#include <cmath>

#include "linnet/io/matrix-io.h"
#include "linnet/nnet/new-component.h"

namespace linnet {

FeatureStats FeatureStats::Read(std::string_view rxfilename) {
  const auto table = ReadMatrixFile<double>(rxfilename);
  Require(table.NumRows() == 2 && table.NumCols() >= 2,
          "{}: found a matrix of {} x {}, expected CMVN statistics, which have 2 rows", rxfilename,
          table.NumRows(), table.NumCols());
  const auto row = [&](int index) {
    return ToVector<double>(table.View().Rows(index, 1).Cols(0, table.NumCols() - 1));
  };
  return {table.HostRow(0).back(), row(0), row(1)};
}

void FeatureStats::Add(const CuMatrix<float>& frames) {
  sums.resize(frames.NumCols());
  squares.resize(frames.NumCols());
  count += frames.NumRows();
  for (int row = 0; row < frames.NumRows(); ++row) {
    for (size_t col = 0; const double value : frames.HostRow(row)) {
      sums[col] += value;
      squares[col++] += value * value;
    }
  }
}

std::vector<float> FeatureStats::Means() const {
  std::vector<float> means(sums.size());
  std::ranges::transform(sums, means.begin(),
                         [this](double sum) { return static_cast<float>(sum / count); });
  return means;
}

Nnet NormalizationLayers(const FeatureStats& stats, const NormalizationOptions& options) {
  Require(stats.count > 0, "found statistics of {} frames, expected some", stats.count);
  std::vector<double> shifts;
  std::vector<double> scales;
  for (int repeat = 0; repeat < options.repeats; ++repeat) {
    for (size_t col = 0; col < stats.sums.size(); ++col) {
      const double mean = stats.sums[col] / stats.count;
      const double variance = stats.squares[col] / stats.count - mean * mean;
      shifts.push_back(-mean);
      scales.push_back(options.deviation /
                       std::sqrt(std::max<double>(variance, options.variance_floor)));
    }
  }
  Nnet nnet;
  const auto append = [&](std::string_view marker, const char* name, ConstMatrixView values) {
    nnet.Append(MakeComponent({.marker = marker,
                               .input_dim = values.NumCols(),
                               .options = {{"<LearnRateCoef>", options.learn_rate_coef}},
                               .parameters = {{name, values}}}));
  };
  append("<AddShift>", "shift_data", ViewOf(shifts));
  append("<Rescale>", "scale_data", ViewOf(scales));
  return nnet;
}

}  // namespace linnet
