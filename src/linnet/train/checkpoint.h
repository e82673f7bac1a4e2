#pragma once

#include <map>
#include <string>

#include "linnet/train/loss-scale.h"
#include "linnet/train/loss.h"
#include "linnet/train/optimizer.h"

namespace linnet {

/// Names and values of all that decides a run's result.
using RunIdentity = std::map<std::string, std::string>;

/// How far a run has come.
struct Progress {
  int64_t steps = 0;
  // Of the epoch that is under way.
  LossTotals totals;
  double seconds = 0;

  /// A line of JSON for each finished epoch.
  std::vector<std::string> metrics;
  LossScale loss_scale;
  /// The mean of each parameter over the epochs that are averaged so far, by its name.
  std::map<std::string, CuMatrix<float>> averages;
};

/// A training run between two steps. docs/training.md has the format.
struct Checkpoint {
  /// Throws if the bytes are damaged, or of a later version.
  static Checkpoint Decode(const std::string& bytes);
  static std::string Encode(const RunIdentity& identity, const Progress& progress, Nnet& nnet,
                            Optimizer& optimizer);

  /// Says what `now` has that the run had not. A name that only one of them has is no change.
  std::vector<std::string> Changes(const RunIdentity& now) const;
  void Restore(Nnet& nnet, Optimizer& optimizer) const;

  RunIdentity identity;
  Progress progress;
  std::map<std::string, CuMatrix<float>> matrices;
};

}  // namespace linnet
