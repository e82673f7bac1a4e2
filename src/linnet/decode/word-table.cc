#include "linnet/decode/word-table.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <limits>
#include <numeric>

#include "linnet/base/error.h"
#include "linnet/base/random.h"
#include "linnet/decode/large-vector.h"

namespace linnet {

WordTable::WordTable(std::string_view lines) {
  MakeRoomFor(std::ranges::count(lines, '\n'));
  lines_.reserve(lines.size());
  for (size_t end = lines.find('\n'); end != std::string_view::npos; end = lines.find('\n')) {
    Add(lines.substr(0, end));
    lines.remove_prefix(end + 1);
  }
}

std::vector<int> WordTable::SortedIds() const {
  std::vector<int> ids(Size());
  std::iota(ids.begin(), ids.end(), 0);
  const auto word_of = [this](int id) { return (*this)[id]; };
  if (!std::ranges::is_sorted(ids, {}, word_of)) std::ranges::sort(ids, {}, word_of);
  return ids;
}

int WordTable::Find(std::string_view word) const {
  return slots_[PlaceOf(word, Slot::For(word))].id;
}

void WordTable::Prefetch(std::span<const std::string_view> words) const {
  for (const std::string_view word : words) __builtin_prefetch(&slots_[HomeOf(Slot::For(word))]);
}

int WordTable::Add(std::string_view word) {
  MakeRoomFor(Size() + 1);
  const Slot key = Slot::For(word);
  Slot& slot = slots_[PlaceOf(word, key)];
  if (slot.id != kAbsent) return slot.id;
  Require(lines_.size() + word.size() < size_t{std::numeric_limits<int>::max()},
          "found over 2 GiB of different words, which is the limit");
  slot = {key.ends_or_hash, key.middle_and_size, Size()};
  lines_ += word;
  lines_ += '\n';
  starts_.push_back(lines_.size());
  return slot.id;
}

inline WordTable::Slot WordTable::Slot::For(std::string_view word) {
  const auto size = static_cast<uint32_t>(word.size());
  if (word.size() > kLongestHeld) return {std::hash<std::string_view>()(word), size << 8};
  // Reads of fixed sizes that overlap are faster than a copy of any size.
  const auto one = [&](size_t place) { return uint64_t{static_cast<unsigned char>(word[place])}; };
  const auto four = [&](size_t place) {
    uint32_t bytes = 0;
    std::memcpy(&bytes, word.data() + place, sizeof(bytes));
    return bytes;
  };
  if (size == 0) return {};
  if (size < 4) return {one(0) << 16 | one(size / 2) << 8 | one(size - 1), size};
  return {uint64_t{four(0)} << 32 | four(size - 4), four(std::min(size - 4, 4U)) << 8 | size};
}

inline size_t WordTable::HomeOf(const Slot& key) const {
  return RandomBits(key.ends_or_hash, key.middle_and_size) & (slots_.size() - 1);
}

inline size_t WordTable::PlaceOf(std::string_view word, const Slot& key) const {
  for (size_t place = HomeOf(key);; place = (place + 1) & (slots_.size() - 1)) {
    const Slot& slot = slots_[place];
    if (slot.id == kAbsent) return place;
    const bool has_key =
        slot.ends_or_hash == key.ends_or_hash && slot.middle_and_size == key.middle_and_size;
    if (has_key && (word.size() <= Slot::kLongestHeld || (*this)[slot.id] == word)) return place;
  }
}

void WordTable::MakeRoomFor(size_t words) {
  if (2 * words <= slots_.size()) return;
  const size_t size = std::bit_ceil(2 * words);
  std::vector<Slot> old_slots = LargeVector<Slot>(size);
  slots_.swap(old_slots);
  for (const Slot& slot : old_slots) {
    if (slot.id == kAbsent) continue;
    size_t place = HomeOf(slot);
    while (slots_[place].id != kAbsent) place = (place + 1) & (size - 1);
    slots_[place] = slot;
  }
}

bool IsPlainWord(std::string_view word) {
  return !word.empty() && std::ranges::all_of(word, [](char c) { return c > ' ' && c <= '~'; });
}

}  // namespace linnet
