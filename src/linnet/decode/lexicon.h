#pragma once

#include <cmath>

#include "linnet/decode/hot-words.h"
#include "linnet/decode/ngram-model.h"
#include "linnet/model/symbols.h"

namespace linnet {

/// The words that a search may give, as a graph of their spellings. It is a tree, unless a word
/// has several, as with word pieces.
class Lexicon {
 public:
  struct Entry {
    std::string text;
    int lm_id;
    int next = 0;        // The node where the next word starts. Inside a phrase it is not the root.
    std::string folded;  // As hot words see it.
  };
  struct Node {
    std::vector<std::pair<int, int>> children;  // A symbol, and the node after it. Sorted.
    std::vector<Entry> words;                   // Those that end here.
    double best_unigram = -HUGE_VAL;            // Of all from here on.
    bool starts_word = false;
  };

  /// ReadWordList says what the lines of the list mean.
  /// Without a list, the words are those of the n-gram model. Any that the symbols cannot spell
  /// are left out, with a warning. The words of the hot phrases are added.
  Lexicon(Input* word_list, const Symbols& symbols, const NgramModel& lm,
          const std::vector<HotPhrase>& hot_phrases = {});
  /// One that allows any text: each symbol is an entry, with its Symbols::TextOf.
  explicit Lexicon(const Symbols& symbols);

  bool IsOpen() const { return is_open_; }
  /// The root is node 0.
  const Node& operator[](int node) const { return nodes_[node]; }

 private:
  class Builder;

  std::vector<Node> nodes_{Node{.best_unigram = 0, .starts_word = true}};
  bool is_open_ = false;
};

}  // namespace linnet
