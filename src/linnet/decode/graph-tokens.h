#pragma once

#include <algorithm>
#include <bit>
#include <cstring>
#include <vector>

#include "linnet/decode/path-tree.h"

namespace linnet {

/// The best path so far that ends in one state of a decoding graph.
struct GraphToken {
  int state = 0;
  float cost = 0;
  int path = PathTree::kRoot;
  // Its latest step. Most tokens are replaced or pruned, so the step joins the tree only later.
  int transition = 0;
  int word = 0;
  float misfit = 0;
};

/// One frame's tokens, found by their states. A slot for each state would cost every stream as much
/// memory as a large graph has states, so there the slots are a hash table.
class GraphTokens {
 public:
  explicit GraphTokens(int states) : states_(states) {}

  void Restart(size_t expected) {
    tokens.clear();
    MakeSlots(std::bit_ceil(kSlotsPerToken * expected));
  }

  /// Unless the state has a token as good, gives it one of this cost, for the caller to fill in.
  /// That lasts until the next call.
  [[gnu::always_inline]] GraphToken* Improve(int state, float cost) {
    if (is_hashed_ && 2 * tokens.size() >= slots_.size()) MakeSlots(4 * slots_.size());
    int& slot = SlotOf(state);
    if (slot == kFree) {
      slot = static_cast<int>(tokens.size());
      tokens.emplace_back().state = state;
    } else if (tokens[slot].cost <= cost) {
      return nullptr;
    }
    tokens[slot].cost = cost;
    return &tokens[slot];
  }

  std::vector<GraphToken> tokens;

 private:
  static constexpr int kFree = -1;
  static constexpr size_t kSlotsPerToken = 16;

  int& SlotOf(int state) {
    if (!is_hashed_) return slots_[state];
    constexpr uint32_t kGoldenRatio = 0x9e3779b9;
    size_t place = (static_cast<uint32_t>(state) * kGoldenRatio) >> shift_;
    while (slots_[place] != kFree && tokens[slots_[place]].state != state)
      place = (place + 1) & (slots_.size() - 1);
    return slots_[place];
  }

  /// `count` is a power of two.
  void MakeSlots(size_t count) {
    is_hashed_ = count < states_;
    shift_ = 32 - std::countr_zero(count);
    slots_.resize(std::min(count, states_));
    std::memset(slots_.data(), kFree, slots_.size() * sizeof(int));
    for (int index = 0; index < std::ssize(tokens); ++index) SlotOf(tokens[index].state) = index;
  }

  size_t states_;
  std::vector<int> slots_;
  bool is_hashed_ = false;
  int shift_ = 0;
};

}  // namespace linnet
