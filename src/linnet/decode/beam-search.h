#pragma once

#include "linnet/decode/hot-words.h"
#include "linnet/decode/lexicon.h"
#include "linnet/decode/search.h"

namespace linnet {

struct BeamOptions {
  int beam_size = 64;
  float lm_weight = 1;
  float word_bonus = 0;  // Added to the log-probability for each word.
  /// With more than 1, no word is final before the end.
  int nbest = 1;
};

/// What a beam search goes by. All of it must outlive the search.
struct Language {
  const Symbols& symbols;
  const Lexicon& lexicon;
  const NgramModel& lm;
  const HotWords& hot_words;
};

/// CTC prefix beam search through a lexicon (Hannun et al., 2014). In a pause it commits to the
/// best words so far.
std::unique_ptr<Search> NewBeamSearch(const Language& language, const BeamOptions& options,
                                      FrameTimes times);

}  // namespace linnet
