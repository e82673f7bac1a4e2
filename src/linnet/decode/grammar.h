#pragma once

#include <span>

#include "linnet/decode/jsgf.h"
#include "linnet/decode/plain-symbols.h"
#include "linnet/decode/word-list.h"

namespace linnet {

/// A grammar as a graph of a CTC model's symbols. Each rule is in it once, and a reference is a
/// call, so its size follows the grammar's text and not the number of its sentences.
class Grammar {
 public:
  struct Arc {
    enum class Kind : uint8_t {
      kSymbol,  // The only kind that takes a frame.
      kFree,
      kCall,      // Goes to the node in `value`, and on to `to` after the next return.
      kReturn,    // It has no `to`.
      kRule,      // Starts a sentence of the public rule whose name is the text.
      kWord,      // Follows the last symbol of the word that is the text.
      kTagStart,  // Comes before what a tag describes.
      kTag        // Comes after it.
    };

    int from;
    int to;
    Kind kind = Kind::kFree;
    int value = 0;     // A symbol, a node, or the index of a text.
    float weight = 0;  // A log-probability, of 0 or less.
  };

  static constexpr int kStart = 0;
  static constexpr int kFinal = 1;

  /// Those lines of a word list that give a spelling stand in for the model's own.
  Grammar(const std::vector<GrammarRule>& rules, const Symbols& symbols,
          const std::vector<WordListLine>& word_list = {});

  const PlainSymbols& GetSymbols() const { return symbols_; }
  /// Those with symbols come first.
  std::span<const Arc> ArcsFrom(int node) const {
    return {arcs_.data() + first_arcs_[node], arcs_.data() + first_arcs_[node + 1]};
  }
  const std::string& Text(int index) const { return texts_[index]; }

 private:
  class Builder;

  PlainSymbols symbols_;
  std::vector<Arc> arcs_;
  std::vector<int> first_arcs_;  // Of each node, and then their number.
  std::vector<std::string> texts_;
};

}  // namespace linnet
