#pragma once

#include "linnet/decode/full/sentences.h"

namespace linnet {

/// A text's different n-grams of one order, sorted by their words' ids. The 1-grams are the whole
/// vocabulary, and their parent and suffix is 0.
struct NgramCounts {
  std::vector<int> words;     // The last of each.
  std::vector<int> parents;   // In the order below: the n-gram without its last word,
  std::vector<int> suffixes;  // and without its first.
  std::vector<int> counts;
};

/// The 1-grams come first. There are fewer orders if no sentence is long enough.
std::vector<NgramCounts> CountNgrams(const Sentences& sentences, int order);

}  // namespace linnet
