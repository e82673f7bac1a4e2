// Which words of live audio may be made final, when a model runs over it again and again.
#pragma once

#include <span>

#include "linnet/base/word.h"

namespace linnet {

/// The number of words at the start that two runs have in common.
size_t CountAgreedWords(std::span<const Word> earlier, std::span<const Word> later);

/// One run of a model with an output for each frame. Times are in seconds.
struct LiveRun {
  double final_until;
  double heard_until;
  std::span<const Word> words;  // Between those two times.
  size_t agreed;                // Of them, with the run before.
};

/// The time up to which the run's rows may be made final. It lies between two words.
double SafeCut(const LiveRun& run);

}  // namespace linnet
