#include "linnet/decode/speller.h"

#include <algorithm>

#include "linnet/base/error.h"
#include "linnet/base/letter-case.h"
#include "linnet/base/text.h"
#include "linnet/base/unicode.h"
#include "linnet/decode/word-table.h"

namespace linnet {
namespace {

/// Symbols has rules of its own for the spaces before these. All scripts without spaces take three
/// bytes or more in UTF-8.
bool MayHaveTagOrUnspacedScript(std::string_view word) {
  return std::ranges::any_of(
      word, [](unsigned char byte) { return byte == '<' || byte == '[' || byte >= 0xe0; });
}

}  // namespace

Speller::Speller(const Symbols& symbols) : symbols_(symbols) {
  for (int symbol = 0; symbol < symbols.Size(); ++symbol) {
    int node = 0;
    for (const char byte : Decompose(symbols.TextOf(symbol))) node = texts_.Extend(node, byte);
    symbols_at_.resize(texts_.Size());
    symbols_at_[node].push_back(symbol);
  }
}

bool Speller::Spell(std::string_view word, Symbols::Spellings& spellings) {
  if (!symbols_.AreCharacters() && MayHaveTagOrUnspacedScript(word)) {
    try {
      spellings = symbols_.Spell(symbols_.InKnownCase(word));
      return true;
    } catch (const Error&) {
      return false;
    }
  }
  if (IsPlainWord(word)) {
    if (SpellForm(word, spellings)) return true;
    std::string upper(word);
    for (char& c : upper) c = c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : c;
    return SpellForm(upper, spellings) || SpellForm(ToLower(word), spellings);
  }
  return SpellForm(Decompose(word), spellings) ||
         SpellForm(Decompose(UpperCase(word)), spellings) ||
         SpellForm(Decompose(LowerCase(word)), spellings);
}

bool Speller::SpellForm(std::string_view decomposed, Symbols::Spellings& spellings) {
  std::string& text = spellings.text;
  text.assign(symbols_.AreCharacters() ? 0 : 1, ' ');
  text += decomposed;
  spellings.arcs.clear();
  const auto size = static_cast<int>(text.size());
  std::vector<char>& reached = marks_;
  reached.assign(size + 1, 0);
  reached[0] = 1;
  for (int from = 0; from < size; ++from) {
    if (reached[from] == 0) continue;
    int node = 0;
    for (int to = from + 1; to <= size; ++to) {
      node = texts_.Child(node, text[to - 1]);
      if (node == ByteTree::kAbsent) break;
      for (const int symbol : symbols_at_[node]) {
        spellings.arcs.push_back({from, to, symbol});
        reached[to] = 1;
      }
    }
  }
  if (reached[size] == 0) return false;
  DropDeadEnds(spellings);
  return true;
}

void Speller::DropDeadEnds(Symbols::Spellings& spellings) {
  std::vector<char>& leads_to_end = marks_;
  std::ranges::fill(leads_to_end, 0);
  leads_to_end.back() = 1;
  for (auto arc = spellings.arcs.rbegin(); arc != spellings.arcs.rend(); ++arc) {
    if (leads_to_end[arc->to] != 0) leads_to_end[arc->from] = 1;
  }
  std::erase_if(spellings.arcs, [&](const Symbols::Arc& arc) { return leads_to_end[arc.to] == 0; });
}

}  // namespace linnet
