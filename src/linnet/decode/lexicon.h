#pragma once

#include <cmath>
#include <span>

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
    std::span<const std::pair<int, int>> children;  // A symbol, and the node after it. Sorted.
    std::span<const Entry> words;                   // Those that end here.
    double best_unigram;                            // Of all from here on.
    bool starts_word;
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
  Node operator[](int node) const {
    return {
        {children_.data() + first_children_[node], children_.data() + first_children_[node + 1]},
        {entries_.data() + first_entries_[node], entries_.data() + first_entries_[node + 1]},
        best_unigrams_[node],
        starts_word_[node]};
  }

 private:
  class Builder;

  // A large vocabulary has a million nodes, so they share their arrays.
  std::vector<std::pair<int, int>> children_;
  std::vector<Entry> entries_;
  std::vector<int> first_children_;  // Of each node, and then the end.
  std::vector<int> first_entries_;   // The same.
  std::vector<float> best_unigrams_;
  std::vector<bool> starts_word_;
  bool is_open_ = false;
};

}  // namespace linnet
