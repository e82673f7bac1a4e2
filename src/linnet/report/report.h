// What a run says about itself: metrics.jsonl and report.html.
#pragma once

#include "linnet/report/inspector.h"
#include "linnet/train/checkpoint.h"

namespace linnet {

struct EpochMetrics {
  /// Root mean squares of one component's parameters, and of their gradients in the last step.
  struct Layer {
    std::string name;
    double weights;
    double gradients;
  };

  int epoch;
  Progress progress;
  double frames;     // Of the training data, before stacking.
  LossTotals valid;  // Without weight if nothing is held out.
  double learn_rate;
  std::vector<Layer> layers;

  std::string JsonLine() const;
};

/// A JsonLine's validation errors and loss, the lower the better. Infinite if it has none.
std::pair<double, double> ValidationScore(const std::string& line);

/// A page that needs no other file. `metrics` has a JsonLine for each epoch so far.
std::string ReportPage(const std::string& title, const std::string& summary,
                       const std::vector<std::string>& metrics, const Inspector& inspector,
                       bool held_out);

}  // namespace linnet
