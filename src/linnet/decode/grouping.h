#pragma once

#include <numeric>
#include <span>
#include <vector>

#include "linnet/decode/large-vector.h"

namespace linnet {

/// Items sorted by their group, with a counting sort. In a group they keep their order.
struct Grouping {
  /// Item i belongs to `groups[i]`, which is less than `count`.
  Grouping(std::span<const int> groups, int count)
      : starts(LargeVector<int>(count + 1)), items(LargeVector<int>(groups.size())) {
    for (const int group : groups) ++starts[group];
    // These are the groups' ends, until filling each from the back has moved them to its start.
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    for (int item = static_cast<int>(groups.size()) - 1; item >= 0; --item)
      items[--starts[groups[item]]] = item;
  }

  /// The items' values, in the sorted order.
  template <typename T>
  std::vector<T> Arrange(std::vector<T> values) const {
    std::vector<T> arranged;
    ReserveLarge(arranged, items.size());
    for (const int item : items) arranged.push_back(std::move(values[item]));
    return arranged;
  }

  std::vector<int> starts;  // Of each group among the items, and then their end.
  std::vector<int> items;
};

}  // namespace linnet
