#include "linnet/hmm/pronunciations.h"

#include <algorithm>

#include "linnet/base/text.h"
#include "linnet/io/keyed-lines.h"

namespace linnet {

Pronunciations::Place Pronunciations::PlaceOf(std::string_view name) {
  if (name.ends_with("_B")) return Place::kBegin;
  if (name.ends_with("_I")) return Place::kInside;
  if (name.ends_with("_E")) return Place::kEnd;
  return name.ends_with("_S") ? Place::kWhole : Place::kOutside;
}

Pronunciations::Pronunciations(const Hybrid& hybrid) {
  places_.push_back(Place::kOutside);  // Phones count from 1.
  for (const std::string& name : hybrid.phones) places_.push_back(PlaceOf(name));
  // Kaldi gives each phone all four forms. A few such names are only chance.
  const int64_t outside = std::ranges::count(places_, Place::kOutside);
  if (2 * outside >= std::ssize(places_)) places_.clear();
}

void Pronunciations::ReadLexicon(Input& input) {
  while (const auto line = ReadKeyedLine(input)) {
    AtPosition(line->position, [&] {
      const std::vector<int> numbers = ParseInts(line->key + " " + line->rest, kWhiteSpace);
      Require(numbers.size() >= 3,
              "found {} numbers, expected a word's twice, and then those of its phones",
              numbers.size());
      entries_.push_back({numbers[0], {numbers.begin() + 2, numbers.end()}});
    });
  }
  Require(!entries_.empty(), "{} is empty, expected a line for each pronunciation", input.Name());
  std::ranges::sort(entries_, {}, &Entry::word);
  places_.clear();
}

bool Pronunciations::IsSilence(int phone) const {
  if (!places_.empty()) return places_[phone] == Place::kOutside;
  return !FindInLexicon(0, {&phone, 1}).lengths.empty();
}

Pronunciations::Match Pronunciations::Find(int word, std::span<const int> phones) const {
  return places_.empty() ? FindInLexicon(word, phones) : FindByPlaces(phones);
}

Pronunciations::Match Pronunciations::FindByPlaces(std::span<const int> phones) const {
  for (int length = 1; const int phone : phones) {
    const bool is_first = length == 1;
    if (places_[phone] == (is_first ? Place::kWhole : Place::kEnd)) return {.lengths = {length}};
    if (places_[phone] != (is_first ? Place::kBegin : Place::kInside)) return {};
    ++length;
  }
  return {.may_grow = true};
}

Pronunciations::Match Pronunciations::FindInLexicon(int word, std::span<const int> phones) const {
  Match match;
  for (const Entry& entry : std::ranges::equal_range(entries_, word, {}, &Entry::word)) {
    const auto [rest_of_entry, rest_of_phones] = std::ranges::mismatch(entry.phones, phones);
    const auto length = static_cast<int>(entry.phones.size());
    if (rest_of_entry != entry.phones.end()) {
      match.may_grow = match.may_grow || rest_of_phones == phones.end();
    } else if (std::ranges::count(match.lengths, length) == 0) {
      match.lengths.push_back(length);
    }
  }
  return match;
}

}  // namespace linnet
