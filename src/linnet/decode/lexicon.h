#pragma once

#include <cmath>

#include "linnet/decode/ngram-model.h"
#include "linnet/nnet/symbols.h"

namespace linnet {

/// The words that a search may give, as a tree of their spellings.
class Lexicon {
 public:
  struct Entry {
    std::string text;
    int lm_id;
  };
  struct Node {
    std::vector<std::pair<int, int>> children;  // A symbol, and the node after it.
    std::vector<Entry> words;                   // Those that end here.
    double best_unigram = -HUGE_VAL;            // Of all from here on.
  };

  /// Each line of the file has a word, and then its symbols unless they are its letters or itself.
  /// Without a file, the words are those of the n-gram model. Any that the symbols cannot spell
  /// are left out, with a warning.
  Lexicon(const std::string& word_list, const Symbols& symbols, const NgramModel& lm);

  /// The root is node 0.
  const Node& operator[](int node) const { return nodes_[node]; }

 private:
  void Add(const std::string& word, const std::vector<int>& spelling, const NgramModel& lm);

  std::vector<Node> nodes_{1};
};

}  // namespace linnet
