#pragma once

#include "linnet/decode/byte-tree.h"
#include "linnet/model/symbols.h"

namespace linnet {

/// Spells a whole vocabulary. It gives what Symbols::Spell does of Symbols::InKnownCase, but reuses
/// its memory, normalises nothing twice, and throws nothing for a word that cannot be spelt.
class Speller {
 public:
  explicit Speller(const Symbols& symbols);

  /// The word must have been through NormalizeText. False if it cannot be spelt in any case.
  bool Spell(std::string_view word, Symbols::Spellings& spellings);

 private:
  bool SpellForm(std::string_view decomposed, Symbols::Spellings& spellings);
  void DropDeadEnds(Symbols::Spellings& spellings);

  const Symbols& symbols_;
  ByteTree texts_;                            // Of the symbols, in NFD.
  std::vector<std::vector<int>> symbols_at_;  // Each node of that tree.
  std::vector<char> marks_;                   // For each place in a word.
};

}  // namespace linnet
