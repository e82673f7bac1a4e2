#pragma once

#include "linnet/decode/full/sentences.h"
#include "linnet/decode/ngram-model.h"

namespace linnet {

/// How well a model predicts a text. Each sentence's end counts as a word, if the model has </s>.
struct Perplexity {
  Perplexity(const NgramModel& lm, const Sentences& sentences);

  double of_all = 0;    // Words that the model lacks are scored as a search scores them.
  double of_known = 0;  // They are passed over. NaN if that leaves nothing.
  int64_t unknown_words = 0;
};

}  // namespace linnet
