#include "linnet/decode/word-table.h"

#include <algorithm>
#include <bit>
#include <limits>
#include <numeric>

#include "linnet/base/error.h"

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

int WordTable::Add(std::string_view word) {
  const uint32_t hash = HashOf(word);
  if (const int known = slots_[PlaceOf(word, hash)].id; known != kAbsent) return known;
  Require(lines_.size() + word.size() < size_t{std::numeric_limits<int>::max()},
          "found over 2 GiB of different words, which is the limit");
  const int id = Size();
  MakeRoomFor(id + 1);
  slots_[PlaceOf(word, hash)] = {hash, id};
  lines_ += word;
  lines_ += '\n';
  starts_.push_back(lines_.size());
  return id;
}

size_t WordTable::PlaceOf(std::string_view word, uint32_t hash) const {
  const size_t mask = slots_.size() - 1;
  for (size_t place = hash & mask;; place = (place + 1) & mask) {
    const Slot slot = slots_[place];
    if (slot.id == kAbsent || (slot.hash == hash && (*this)[slot.id] == word)) return place;
  }
}

void WordTable::MakeRoomFor(size_t words) {
  if (2 * words <= slots_.size()) return;
  std::vector<Slot> old_slots(std::bit_ceil(2 * words));
  slots_.swap(old_slots);
  for (const Slot& slot : old_slots) {
    if (slot.id != kAbsent) slots_[PlaceOf((*this)[slot.id], slot.hash)] = slot;
  }
}

bool IsPlainWord(std::string_view word) {
  return !word.empty() && std::ranges::all_of(word, [](char c) { return c > ' ' && c <= '~'; });
}

}  // namespace linnet
