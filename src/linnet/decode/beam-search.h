#pragma once

#include "linnet/decode/lexicon.h"
#include "linnet/decode/search.h"

namespace linnet {

struct BeamOptions {
  int beam_size = 64;
  float lm_weight = 1;
  float word_bonus = 0;  // Added to the log-probability for each word.
};

/// CTC prefix beam search through a lexicon (Hannun et al., 2014). All three must outlive it.
std::unique_ptr<Search> NewBeamSearch(const Symbols& symbols, const Lexicon& lexicon,
                                      const NgramModel& lm, const BeamOptions& options);

}  // namespace linnet
