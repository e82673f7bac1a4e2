// Pictures for the report, as SVG elements. All text that goes in is escaped.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "linnet/matrix/cu-matrix.h"

namespace linnet {

struct Series {
  std::string name;
  std::vector<double> values;  // For each epoch.
};

/// A figure with its caption and legend. Values that the axis cannot show are left out.
std::string LineChart(const std::string& title, const std::vector<Series>& curves,
                      bool logarithmic);

/// Misses in per cent against false alarms an hour, on a logarithmic axis (a DET curve). The points
/// are those two, in the order of falling thresholds.
std::string TradeOffChart(const std::string& title,
                          const std::vector<std::pair<double, double>>& points);

/// Frames run across, and columns upward, darker where greater. `labels` may name the columns.
std::string HeatMap(const CuMatrix<float>& values, const std::vector<std::string>& labels,
                    int cell_height);

/// Small bars without axes. Their heights are the square roots of the counts, and any count shows.
std::string Histogram(std::span<const int64_t> counts);

}  // namespace linnet
