// The lines of a word list, and what each of them means.
#pragma once

#include "linnet/io/input.h"
#include "linnet/model/symbols.h"

namespace linnet {

/// A word or a phrase, or one word with its spelling.
struct WordListLine {
  std::string position;
  std::vector<std::string> words;
  std::optional<Symbols::Spellings> spelling;
};

/// Such as <s>, and the <eps> and #0 of Kaldi's words.txt.
bool IsPlaceholder(std::string_view word);

/// A line whose later fields are all symbols gives a spelling if the model cannot spell its first
/// word, if a tab follows that, or if most lines are plainly spellings. Throws if the list is a
/// dictionary of phones that the model lacks.
std::vector<WordListLine> ReadWordList(Input& input, const Symbols& symbols);

}  // namespace linnet
