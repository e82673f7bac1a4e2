#pragma once

#include <memory>
#include <span>
#include <vector>

#include "linnet/io/input.h"

namespace linnet {

/// Read-only values that keep their memory alive, be it a vector or a mapped file.
template <typename T>
class SharedArray : public std::span<const T> {
 public:
  SharedArray() = default;
  explicit SharedArray(std::vector<T> values)
      : SharedArray(std::make_shared<const std::vector<T>>(std::move(values))) {}
  SharedArray(std::span<const T> values, std::shared_ptr<const void> owner)
      : std::span<const T>(values), owner_(std::move(owner)) {}

  const std::shared_ptr<const void>& Owner() const { return owner_; }

 private:
  explicit SharedArray(const std::shared_ptr<const std::vector<T>>& values)
      : SharedArray(*values, values) {}

  std::shared_ptr<const void> owner_;
};

/// All of an input that has not been read from. A regular file is mapped into memory, so that
/// processes share it.
SharedArray<char> MapOrRead(Input& input);

}  // namespace linnet
