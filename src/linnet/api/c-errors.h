// How the C interface turns exceptions into results.
#pragma once

#include "linnet/base/error.h"

namespace linnet {

void SetLastError(const char* message);

template <typename Value>
Value Guarded(Value failure, const void* handle, const auto& work) noexcept {
  try {
    Require(handle != nullptr, "found NULL, expected a path, some bytes or an object");
    return work();
  } catch (const std::exception& error) {
    SetLastError(error.what());
    return failure;
  }
}

inline size_t CheckedCount(const void* values, int count) {
  Require(count == 0 || (count > 0 && values != nullptr),
          "found a count of {}{}, expected some data", count, values == nullptr ? " and NULL" : "");
  return count;
}

}  // namespace linnet
