#pragma once

#include <cmath>

#include "linnet/feat/frontend.h"

namespace linnet {

/// Tells the long pauses of live audio by their loudness alone. That is rough, but enough to keep
/// them out of statistics.
class PauseFinder {
 public:
  /// If the features are not logarithms, it finds none.
  explicit PauseFinder(const Frontend& frontend);

  /// Takes the next frame, before any normalisation.
  bool IsInPause(std::span<const float> frame);

 private:
  std::vector<float> to_decibels_;  // A weight for each of a frame's values.
  // The noise's level is the least of the latest two blocks of frames.
  float quietest_before_ = HUGE_VALF;
  float quietest_ = HUGE_VALF;
  int frames_in_block_ = 0;
  int frames_until_pause_ = 0;
};

}  // namespace linnet
