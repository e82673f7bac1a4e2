#include "linnet/decode/word-list.h"

#include <algorithm>
#include <set>

#include "linnet/base/letter-case.h"
#include "linnet/base/text.h"
#include "linnet/base/unicode.h"
#include "linnet/io/keyed-lines.h"

namespace linnet {
namespace {

std::span<const std::string> LaterFields(const WordListLine& line) {
  return std::span(line.words).subspan(1);
}

/// Nothing unless there are fields, and each is a symbol.
std::optional<Symbols::Spellings> GivenSpelling(std::span<const std::string> fields,
                                                const Symbols& symbols) {
  if (fields.empty()) return std::nullopt;
  Symbols::Spellings spelling;
  for (const std::string& field : fields) {
    const std::optional<int> symbol = symbols.Find(field);
    if (!symbol || *symbol == symbols.Blank()) return std::nullopt;
    const auto from = static_cast<int>(spelling.text.size());
    spelling.text += Decompose(symbols.TextOf(*symbol));
    spelling.arcs.push_back({from, static_cast<int>(spelling.text.size()), *symbol});
  }
  return spelling;
}

bool CanSpell(const Symbols& symbols, const std::string& word) {
  try {
    symbols.InKnownCase(word);
    return true;
  } catch (const Error&) {
    return false;
  }
}

/// Whether it could hardly be a phrase: its symbols spell its word, or are three letters or more.
bool LooksLikeSpelling(const WordListLine& line, const Symbols::Spellings& spelling,
                       const Symbols& symbols) {
  constexpr size_t kFewestLetters = 3;
  return FoldCase(Trim(spelling.text)) == FoldCase(Decompose(line.words[0])) ||
         (symbols.AreCharacters() && spelling.arcs.size() >= kFewestLetters);
}

/// As in CMUdict, with or without a digit for stress.
bool IsArpabet(const std::string& field) {
  static const std::vector<std::string> phones = Split(
      "aa ae ah ao aw ay b ch d dh eh er ey f g hh ih iy jh k l m n ng ow oy p r s sh t th uh uw v "
      "w y z zh");
  return std::ranges::count(phones, ToLower(field.substr(0, field.find_last_not_of("012") + 1))) >
         0;
}

/// In any other alphabet of phones, many words are followed by the same few short fields.
void RefusePhones(const std::vector<WordListLine>& lines) {
  constexpr size_t kMostPhones = 200;
  constexpr size_t kLongestPhone = 4;  // Characters.
  constexpr size_t kFewestWords = 100;
  const auto is_short = [](const std::string& field) {
    return SplitCharacters(field).size() <= kLongestPhone;
  };
  size_t in_arpabet = 0;
  std::set<std::string> words;
  std::set<std::string> phones;
  const WordListLine* example = nullptr;
  for (const WordListLine& line : lines) {
    const std::span<const std::string> later = LaterFields(line);
    if (line.spelling || later.size() < 2 || !std::ranges::all_of(later, is_short)) continue;
    if (example == nullptr) example = &line;
    if (std::ranges::all_of(later, IsArpabet)) ++in_arpabet;
    words.insert(line.words[0]);
    phones.insert(later.begin(), later.end());
  }
  const bool has_other_phones = words.size() >= kFewestWords && 2 * words.size() > lines.size() &&
                                phones.size() <= std::min(kMostPhones, words.size() / 2);
  if (2 * in_arpabet <= lines.size() && !has_other_phones) return;
  throw Error(
      "{}: found {}, which looks like a pronunciation, but those phones are not the model's "
      "symbols. Give the words alone, as from cut -d' ' -f1.",
      example->position, Quoted(Join(example->words, " ")));
}

}  // namespace

bool IsPlaceholder(std::string_view word) {
  return (word.starts_with('<') && word.ends_with('>')) || word.starts_with('#');
}

std::vector<WordListLine> ReadWordList(Input& input, const Symbols& symbols) {
  std::vector<WordListLine> lines;
  std::vector<size_t> may_be_phrases;
  size_t plain_spellings = 0;
  while (const auto given = ReadKeyedLine(input)) {
    WordListLine line{given->position, Split(NormalizeText(given->key + " " + given->rest))};
    if (line.words.empty() || IsPlaceholder(given->key)) continue;
    // A lone number is the word's id or count.
    if (line.words.size() == 2 && ParseNumber<int64_t>(line.words[1])) line.words.pop_back();
    line.spelling = GivenSpelling(LaterFields(line), symbols);
    if (line.spelling) {
      const bool is_sure = given->has_tab || !CanSpell(symbols, line.words[0]);
      if (!is_sure) may_be_phrases.push_back(lines.size());
      if (is_sure || LooksLikeSpelling(line, *line.spelling, symbols)) ++plain_spellings;
    }
    lines.push_back(std::move(line));
  }
  RefusePhones(lines);
  if (2 * plain_spellings <= lines.size()) {
    for (const size_t index : may_be_phrases) lines[index].spelling.reset();
  }
  for (WordListLine& line : lines) {
    if (line.spelling) line.words.resize(1);
  }
  return lines;
}

}  // namespace linnet
