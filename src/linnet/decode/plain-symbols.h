#pragma once

#include <span>

#include "linnet/model/symbols.h"

namespace linnet {

/// A CTC model's symbols without regard to case or the punctuation of sentences, so that "Lights
/// on." is "lights on". Symbols that are whole words or phones stay as they are.
class PlainSymbols {
 public:
  explicit PlainSymbols(const Symbols& symbols);

  int Blank() const { return plain_.Blank(); }
  /// The symbol that is only a space, or -1.
  int Space() const { return space_; }
  /// Whether a space between two words is a symbol by itself.
  bool AreCharacters() const { return plain_.AreCharacters(); }
  /// The plain symbol for one of the model's.
  int Of(int symbol) const { return plain_of_[symbol]; }
  /// Throws if the model cannot spell it.
  Symbols::Spellings Spell(const std::string& word) const;
  /// Gives each plain symbol the best log-probability of those that it stands for.
  void Merge(std::span<const float> log_probs, std::vector<float>& plain) const;

 private:
  Symbols plain_;
  std::vector<int> plain_of_;
  int space_ = -1;
};

}  // namespace linnet
