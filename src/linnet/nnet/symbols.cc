#include "linnet/nnet/symbols.h"

#include <algorithm>
#include <set>

#include "linnet/base/text.h"

namespace linnet {
namespace {

constexpr std::string_view kEnd = "</Symbols>";
constexpr int kSymbolsPerLine = 30;

std::vector<std::string> Units(std::string_view transcript, bool characters) {
  std::vector<std::string> words = Split(transcript);
  if (!characters) return words;
  std::vector<std::string> units = SplitCharacters(Join(words, " "));
  std::ranges::replace(units, " ", Symbols::kSpace);
  return units;
}

bool IsReserved(std::string_view word) {
  return word == Symbols::kBlank || word == Symbols::kSpace || EqualsIgnoringCase(word, kEnd);
}

}  // namespace

Symbols::Symbols(const std::vector<std::string>& names) : names_(names) {
  for (const std::string& name : names) {
    if (!ids_.emplace(name, ids_.size()).second)
      throw Error("the symbol {} comes twice", Quoted(name));
  }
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
  const int count = reader.ReadSize();
  std::vector<std::string> names;
  for (std::string word = reader.ReadWord(kEnd); !EqualsIgnoringCase(word, kEnd);
       word = reader.ReadWord(kEnd)) {
    names.push_back(word);
  }
  Require(std::ssize(names) == count, "found {} symbols, but the count before them is {}",
          names.size(), count);
  return Symbols(names);
}

void Symbols::Write(Writer& writer) const {
  writer.WriteToken("<Symbols>");
  writer.WriteInt(Size());
  for (int id = 0; id < Size(); ++id) {
    if (id > 0 && id % kSymbolsPerLine == 0) writer.WriteText("\n");
    writer.WriteToken(names_[id]);
  }
  writer.WriteTokenLine(kEnd);
}

std::vector<int> Symbols::Encode(std::string_view transcript) const {
  std::vector<int> ids;
  for (const std::string& unit : Units(transcript, AreCharacters())) {
    const auto id = ids_.find(unit);
    if (id == ids_.end() || unit == kBlank) {
      throw Error(
          "found {}, {}", Quoted(unit),
          IsReserved(unit) ? "which is a reserved name" : "which is not among the model's symbols");
    }
    ids.push_back(id->second);
  }
  return ids;
}

std::string Symbols::Decode(const std::vector<int>& ids) const {
  const bool characters = AreCharacters();
  std::string text;
  for (const int id : ids) {
    const std::string& name = names_.at(id);
    if (name != kSpace) text += name;
    if (name == kSpace || !characters) text += ' ';
  }
  return Join(Split(text), " ");
}

}  // namespace linnet
