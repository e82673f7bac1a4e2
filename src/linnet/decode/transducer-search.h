#pragma once

#include "linnet/decode/hot-words.h"
#include "linnet/decode/search.h"

namespace linnet {

/// A greedy search of a transducer, which takes the encoder's rows in place of log-probabilities.
/// Where a hot word could go on, it also follows that for a while. Both must outlive it.
std::unique_ptr<Search> NewTransducerSearch(const Model& model, const HotWords& hot_words,
                                            FrameTimes times);

}  // namespace linnet
