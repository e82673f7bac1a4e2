// Vectors on huge pages. In an array of many megabytes that is used at random, finding the small
// pages takes much of the time.
#pragma once

#include <sys/mman.h>

#include <memory>
#include <vector>

namespace linnet {

/// For an empty vector.
template <typename T>
void ReserveLarge(std::vector<T>& values, size_t count) {
  values.reserve(count);
  constexpr size_t kHugePage = size_t{2} << 20;
  void* start = values.data();
  size_t bytes = count * sizeof(T);
  if (std::align(kHugePage, kHugePage, start, bytes) != nullptr)
    madvise(start, bytes / kHugePage * kHugePage, MADV_HUGEPAGE);
}

template <typename T>
std::vector<T> LargeVector(size_t size) {
  std::vector<T> values;
  ReserveLarge(values, size);
  values.resize(size);
  return values;
}

}  // namespace linnet
