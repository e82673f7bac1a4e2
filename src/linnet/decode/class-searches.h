// Searches in the outputs of a classifier of frames or utterances.
#pragma once

#include "linnet/decode/search.h"

namespace linnet {

struct FrameClass {
  double ProbabilityIn(std::span<const float> log_probs) const;

  std::string name;
  int output;
  bool inverted = false;  // It is present where that output's class is not.
};

/// Those of a list with commas, or for "all" every one but <none>.
std::vector<FrameClass> ClassesNamed(const Symbols& symbols, std::string_view list);
/// The class called speech, or else the only one, or else all but <none>.
FrameClass SpeechClass(const Symbols& symbols);

struct SegmentOptions {
  float threshold = 0.5F;
  /// A segment goes on until the probability falls under this share of the threshold.
  float release_share = 0.7F;
  // In seconds.
  float min_duration = 0.1F;
  float min_pause = 0.1F;
  float padding = 0.03F;
  float max_duration = 0;  // 0 for no limit.
};

/// Gives each class's segments as they end, with their mean probabilities. The partial result
/// has those that are under way, as far as they are sure to last.
std::unique_ptr<Search> NewSegmentSearch(std::vector<FrameClass> classes,
                                         const SegmentOptions& options, FrameTimes times);

/// Gives each peak of a class's probability that reaches the threshold. With `from_rise`, it starts
/// where the probability last doubled on its way there.
std::unique_ptr<Search> NewPeakSearch(std::vector<FrameClass> classes, double threshold,
                                      FrameTimes times, bool from_rise = false);

/// Gives one label for the utterance: the best by its mean log-probability. The symbols must
/// outlive it.
std::unique_ptr<Search> NewLabelSearch(const Symbols& symbols, FrameTimes times);

}  // namespace linnet
