#pragma once

#include <map>
#include <string>

#include "linnet/train/loss-scale.h"
#include "linnet/train/loss.h"
#include "linnet/train/optimizer.h"

namespace linnet {

/// Names and values of all that decides a run's result.
using RunIdentity = std::map<std::string, std::string>;

/// What a run has made of its data. A later version of Linnet might choose otherwise, so a
/// checkpoint holds it. Those from before 0.3 do not.
struct DataChoices {
  // The keys of the utterances, in the order that the run holds them.
  std::vector<std::string> train;
  std::vector<std::string> valid;
  std::vector<std::string> symbols;
};

/// How far a run has come.
struct Progress {
  int64_t steps = 0;
  // Of the epoch that is under way.
  LossTotals totals;
  double seconds = 0;
  int64_t steps_in_epoch = 0;

  /// A line of JSON for each finished epoch.
  std::vector<std::string> metrics;
  LossScale loss_scale;
  /// The mean of each parameter over the epochs that are averaged so far, by its name.
  std::map<std::string, CuMatrix<float>> averages;
  /// The parameters after each of the latest epochs, oldest first. They are kept where an early
  /// stop may end the run before the averaging has begun.
  std::vector<std::map<std::string, CuMatrix<float>>> recent;
};

/// A training run between two steps. docs/formats.md has the format.
struct Checkpoint {
  /// Throws if the bytes are damaged, or of a later version.
  static Checkpoint Decode(const std::string& bytes);
  static std::string Encode(const RunIdentity& identity, const DataChoices& choices,
                            const Progress& progress, const std::vector<ParameterSlot>& parameters,
                            Optimizer& optimizer);

  /// Whether it holds a run at all.
  bool Exists() const { return !identity.empty(); }
  /// Whether another version of Linnet wrote it, which may have read the same data differently.
  bool IsOfOtherVersion() const;
  /// Says what `now` has that the run had not. A name that only one of them has is no change.
  std::vector<std::string> Changes(const RunIdentity& now) const;
  void Restore(const std::vector<ParameterSlot>& parameters, Optimizer& optimizer) const;

  std::string version;  // Of Linnet. Empty before 0.3.
  RunIdentity identity;
  DataChoices choices;
  Progress progress;
  std::map<std::string, CuMatrix<float>> matrices;
};

}  // namespace linnet
