#pragma once

#include <bit>
#include <cstdint>
#include <utility>
#include <vector>

namespace linnet {

/// A map from keys that are hashes already to indices. A search fills and clears one in every
/// frame, so it allocates nothing once it has grown.
class KeyTable {
 public:
  /// The index that the key has, which is `index` if it is new.
  int Emplace(uint64_t key, int index) {
    if (kSlotsPerKey * used_.size() >= slots_.size()) Grow();
    const size_t place = PlaceOf(key);
    if (slots_[place].index == kFree) {
      slots_[place] = {key, index};
      used_.push_back(place);
    }
    return slots_[place].index;
  }

  void Clear() {
    for (const size_t place : used_) slots_[place].index = kFree;
    used_.clear();
  }

 private:
  static constexpr int kFree = -1;
  static constexpr size_t kSlotsPerKey = 4;

  struct Slot {
    uint64_t key = 0;
    int index = kFree;
  };

  size_t PlaceOf(uint64_t key) const {
    size_t place = key & (slots_.size() - 1);
    while (slots_[place].index != kFree && slots_[place].key != key)
      place = (place + 1) & (slots_.size() - 1);
    return place;
  }

  void Grow() {
    std::vector<Slot> slots(std::bit_ceil(2 * kSlotsPerKey * (used_.size() + 1)));
    slots.swap(slots_);
    for (const size_t old_place : std::exchange(used_, {})) {
      const size_t place = PlaceOf(slots[old_place].key);
      slots_[place] = slots[old_place];
      used_.push_back(place);
    }
  }

  std::vector<Slot> slots_;
  std::vector<size_t> used_;
};

}  // namespace linnet
