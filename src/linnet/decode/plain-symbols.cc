#include "linnet/decode/plain-symbols.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "linnet/base/letter-case.h"
#include "linnet/base/script.h"
#include "linnet/base/text.h"

namespace linnet {
namespace {

std::string PlainText(const std::string& text) {
  static const std::vector<std::string> marks = SplitCharacters(".,;:!?\"¿¡…“”«»。、，！？");
  std::string plain;
  for (const std::string& character : SplitCharacters(FoldCase(text))) {
    if (std::ranges::count(marks, character) == 0) plain += character;
  }
  return plain;
}

}  // namespace

PlainSymbols::PlainSymbols(const Symbols& symbols) : plain_(symbols), plain_of_(symbols.Size()) {
  std::iota(plain_of_.begin(), plain_of_.end(), 0);
  if (symbols.AreWords()) return;
  std::vector<std::string> names = {symbols.Names()[symbols.Blank()]};
  std::map<std::string, int> ids = {{"", 0}, {names[0], 0}};  // Punctuation counts as a blank.
  for (int symbol = 0; symbol < symbols.Size(); ++symbol) {
    const std::string& name = symbols.Names()[symbol];
    const std::string plain =
        TagSize(name) > 0 || symbols.TextOf(symbol).empty() ? name : PlainText(name);
    const auto [known, is_new] = ids.emplace(plain, names.size());
    if (is_new) names.push_back(plain);
    plain_of_[symbol] = known->second;
  }
  plain_ = Symbols(
      names, symbols.AreCharacters() ? Symbols::Spacing::kJoined : Symbols::Spacing::kByNames);
  for (int symbol = 0; symbol < plain_.Size(); ++symbol) {
    if (plain_.TextOf(symbol) == " ") space_ = symbol;
  }
}

Symbols::Spellings PlainSymbols::Spell(const std::string& word) const {
  if (plain_.AreWords()) return plain_.Spell(plain_.InKnownCase(word));
  const std::string plain = PlainText(word);
  Require(!plain.empty(), "found only punctuation, expected a word");
  return plain_.Spell(plain);
}

void PlainSymbols::Merge(std::span<const float> log_probs, std::vector<float>& plain) const {
  plain.assign(plain_.Size(), -HUGE_VALF);
  for (size_t symbol = 0; symbol < log_probs.size(); ++symbol) {
    float& best = plain[plain_of_[symbol]];
    best = std::max(best, log_probs[symbol]);
  }
}

}  // namespace linnet
