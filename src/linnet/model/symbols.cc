#include "linnet/model/symbols.h"

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <set>

#include "linnet/base/letter-case.h"
#include "linnet/base/script.h"
#include "linnet/base/text.h"
#include "linnet/base/unicode.h"
#include "linnet/model/pair-merging.h"

namespace linnet {
namespace {

constexpr std::string_view kEnd = "</Symbols>";
constexpr std::string_view kOtherBlank = "<blank>";
constexpr std::string_view kWordStart = "\xe2\x96\x81";  // SentencePiece's U+2581.
constexpr int kSymbolsPerLine = 30;

std::vector<std::string> Units(std::string_view transcript, bool characters) {
  std::vector<std::string> words = Split(transcript);
  if (!characters) return words;
  const std::string text = Join(words, " ");
  std::vector<std::string> units;
  size_t place = 0;
  size_t tag_end = 0;
  for (const std::string& character : SplitCharacters(text)) {
    if (place < tag_end) {
      units.back() += character;
    } else {
      units.push_back(character == " " ? std::string(Symbols::kSpace) : character);
      tag_end = place + TagSize(std::string_view(text).substr(place));
    }
    place += character.size();
  }
  return units;
}

bool IsReserved(std::string_view word) {
  return word == Symbols::kBlank || word == Symbols::kSpace || EqualsIgnoringCase(word, kEnd);
}

[[noreturn]] void Refuse(std::string_view unit) {
  throw Error(
      "found {}, {}", Quoted(unit),
      IsReserved(unit) ? "which is a reserved name" : "which is not among the model's symbols");
}

}  // namespace

Symbols::Symbols(const std::vector<std::string>& names, Spacing spacing, Cutting cutting)
    : names_(names) {
  for (const std::string& name : names) {
    Require(name.size() <= kLongestToken, "found the symbol {} of {} bytes, expected at most {}",
            Quoted(name), name.size(), kLongestToken);
    if (!ids_.emplace(name, ids_.size()).second)
      throw Error("the symbol {} comes twice", Quoted(name));
  }
  for (const std::string_view name : {kOtherBlank, kBlank}) {
    if (const auto blank = ids_.find(name); blank != ids_.end()) blank_ = blank->second;
  }
  const auto starts_word = [](const std::string& name) { return name.starts_with(kWordStart); };
  if (HasBlank() && std::ranges::any_of(names, starts_word)) kind_ = Kind::kPieces;
  if (ids_.contains(kSpace)) kind_ = Kind::kCharacters;
  if (spacing == Spacing::kJoined && kind_ == Kind::kWords) {
    kind_ = Kind::kCharacters;
    spacing_ = spacing;
  } else if (spacing == Spacing::kSpaced && kind_ != Kind::kWords) {
    kind_ = Kind::kWords;
    spacing_ = spacing;
  }
  if (kind_ == Kind::kPieces) cutting_ = cutting;
  for (int id = 0; id < Size(); ++id) AddSpellings(id);
}

void Symbols::AddSpellings(int id) {
  const std::string& name = names_[id];
  std::string& text = texts_.emplace_back(name);
  if (id == blank_ || name.starts_with(kSilent)) {
    text.clear();
    return;
  }
  if (name == kSpace) text = " ";
  if (kind_ == Kind::kPieces) boost::replace_all(text, kWordStart, " ");
  if (kind_ == Kind::kWords && name != kSpace) text = " " + name;
  by_text_.emplace(Decompose(text), id);
  // Such a unit may also follow another at once, and such a tag stand by itself.
  if (kind_ == Kind::kWords && StartsUnspaced(name)) by_text_.emplace(Decompose(name), id);
  if (kind_ == Kind::kPieces && TagSize(name) > 0) by_text_.emplace(" " + Decompose(name), id);
}

Symbols Symbols::Collect(const std::vector<std::string_view>& transcripts, bool characters) {
  std::set<std::string> units;
  for (const std::string_view transcript : transcripts) {
    for (std::string& unit : Units(transcript, characters)) {
      if (!IsReserved(unit)) units.insert(std::move(unit));
    }
  }
  std::vector<std::string> names = {std::string(kBlank)};
  if (characters) names.emplace_back(kSpace);
  names.insert(names.end(), units.begin(), units.end());
  return Symbols(names);
}

Symbols Symbols::Read(Reader& reader) {
  Spacing spacing = Spacing::kByNames;
  if (reader.TryToken("<Joined>")) {
    spacing = Spacing::kJoined;
  } else if (reader.TryToken("<Spaced>")) {
    spacing = Spacing::kSpaced;
  }
  const Cutting cutting = reader.TryToken("<Merged>") ? Cutting::kByMerges : Cutting::kFewestPieces;
  const int count = reader.ReadSize();
  std::vector<std::string> names;
  for (std::string word = reader.ReadWord(kEnd); !EqualsIgnoringCase(word, kEnd);
       word = reader.ReadWord(kEnd)) {
    names.push_back(word);
  }
  Require(std::ssize(names) == count, "found {} symbols, but the count before them is {}",
          names.size(), count);
  return Symbols(names, spacing, cutting);
}

void Symbols::Write(Writer& writer) const {
  writer.WriteToken("<Symbols>");
  if (spacing_ != Spacing::kByNames)
    writer.WriteToken(spacing_ == Spacing::kJoined ? "<Joined>" : "<Spaced>");
  if (cutting_ == Cutting::kByMerges) writer.WriteToken("<Merged>");
  writer.WriteInt(Size());
  for (int id = 0; id < Size(); ++id) {
    if (id > 0 && id % kSymbolsPerLine == 0) writer.WriteText("\n");
    writer.WriteToken(names_[id]);
  }
  writer.WriteTokenLine(kEnd);
}

std::optional<int> Symbols::Find(std::string_view name) const {
  for (const std::string& form : {std::string(name), Decompose(name)}) {
    if (const auto id = ids_.find(form); id != ids_.end()) return id->second;
  }
  return std::nullopt;
}

Symbols::Spellings Symbols::Spell(std::string_view text) const {
  const std::string plain = Decompose(NormalizeText(text));
  Spellings spellings{AreCharacters() || plain.empty() ? plain : " " + plain};
  const std::string_view all = spellings.text;
  const auto size = static_cast<int>(all.size());
  const bool may_skip_space = kind_ == Kind::kPieces && StartsUnspaced(plain);
  std::vector<bool> reached(size + 1);
  reached[0] = true;
  const auto add_arcs = [&](int from, int start) {
    for (int to = start + 1; to <= size; ++to) {
      const std::string_view piece = all.substr(start, to - start);
      auto known = by_text_.lower_bound(piece);
      if (known == by_text_.end() || !known->first.starts_with(piece)) return;
      for (; known != by_text_.end() && known->first == piece; ++known) {
        spellings.arcs.push_back({from, to, known->second});
        reached[to] = true;
      }
    }
  };
  if (may_skip_space) add_arcs(0, 1);
  int furthest = 0;
  for (int from = 0; from < size; ++from) {
    if (!reached[from]) continue;
    furthest = from;
    add_arcs(from, from);
  }
  if (!reached[size]) RefuseUnit(spellings.text, furthest);

  std::vector<bool> leads_to_end(size + 1);
  leads_to_end[size] = true;
  for (auto arc = spellings.arcs.rbegin(); arc != spellings.arcs.rend(); ++arc) {
    if (leads_to_end[arc->to]) leads_to_end[arc->from] = true;
  }
  std::erase_if(spellings.arcs, [&](const Arc& arc) { return !leads_to_end[arc.to]; });
  return spellings;
}

void Symbols::RefuseUnit(const std::string& text, size_t place) const {
  const size_t word_start = text.rfind(' ', place) + 1;  // 0 if there is no space.
  const std::string word = text.substr(word_start, text.find(' ', word_start) - word_start);
  if (AreWords()) Refuse(NormalizeText(word));
  if (TagSize(word) > 0) Refuse(word.substr(0, TagSize(word)));
  // The character as it is seen, with any marks that NFD has taken off it.
  size_t end = word_start;
  for (const std::string& character : SplitCharacters(NormalizeText(word))) {
    end += Decompose(character).size();
    if (end > place) Refuse(character);
  }
  Refuse(word);
}

std::vector<int> Symbols::Spellings::Shortest() const {
  // From each place to the end. Of equals, the arc that is longest and then the earliest symbol.
  std::vector<int> counts(text.size() + 1, static_cast<int>(text.size()) + 1);
  std::vector<const Arc*> first_arcs(text.size() + 1);
  counts.back() = 0;
  for (auto arc = arcs.rbegin(); arc != arcs.rend(); ++arc) {
    const int count = counts[arc->to] + 1;
    if (count < counts[arc->from] ||
        (count == counts[arc->from] && arc->to == first_arcs[arc->from]->to)) {
      counts[arc->from] = count;
      first_arcs[arc->from] = &*arc;
    }
  }
  std::vector<int> ids;
  for (const Arc* arc = first_arcs[0]; arc != nullptr; arc = first_arcs[arc->to])
    ids.push_back(arc->symbol);
  return ids;
}

std::vector<int> Symbols::Encode(std::string_view transcript) const {
  const bool is_cut_already =
      kind_ == Kind::kPieces && transcript.find(kWordStart) != std::string_view::npos;
  if (is_cut_already) return EncodePieces(transcript);
  if (cutting_ == Cutting::kFewestPieces) return Spell(transcript).Shortest();
  std::vector<int> ids;
  for (const std::string& word : Split(NormalizeText(transcript)))
    std::ranges::copy(EncodeByMerges(word), std::back_inserter(ids));
  return ids;
}

std::vector<int> Symbols::EncodeByMerges(const std::string& word) const {
  const auto id_of = [this](const std::string& name) {
    const auto id = ids_.find(name);
    return id == ids_.end() || TextOf(id->second).empty() ? kNotMerged : id->second;
  };
  if (TagSize(word) > 0 || word.size() > kLongestMergedWord) return Spell(word).Shortest();
  std::vector<int> ids;
  for (const std::string& piece : MergePairs(std::string(kWordStart) + word, id_of))
    ids.push_back(id_of(piece));
  // A character that is no piece may still be spelt in its parts, or else is refused by name.
  return std::ranges::count(ids, kNotMerged) == 0 ? ids : Spell(word).Shortest();
}

std::vector<int> Symbols::EncodePieces(std::string_view transcript) const {
  std::vector<int> ids;
  for (const std::string& unit : Split(transcript)) {
    const auto id = ids_.find(unit);
    if (id == ids_.end() || id->second == blank_) Refuse(unit);
    ids.push_back(id->second);
  }
  return ids;
}

std::string Symbols::InKnownCase(std::string_view text) const {
  const auto can_spell = [this](std::string_view form) {
    try {
      Spell(form);
      return true;
    } catch (const Error&) {
      return false;
    }
  };
  std::string written = NormalizeText(text);
  const std::string upper = UpperCase(written);
  const std::string lower = LowerCase(written);
  // Asking the first letter saves most failures, which are slow.
  const bool has_it =
      written.empty() || !AreCharacters() || ids_.contains(SplitCharacters(written)[0]);
  for (const std::string& form :
       has_it ? std::vector{written, upper, lower} : std::vector{upper, lower, written}) {
    if (can_spell(form)) return form;
  }
  Spell(written);
  return written;
}

std::string Symbols::Decode(const std::vector<int>& ids) const {
  std::string text;
  for (const int id : ids) text += TextOf(id);
  return Join(Split(text), " ");
}

}  // namespace linnet
