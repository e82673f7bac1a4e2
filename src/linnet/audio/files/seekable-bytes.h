#pragma once

#include <string>

#include "linnet/io/input.h"

namespace linnet {

/// Bytes at any place: those of a regular file, or all of a pipe's, read into memory.
class SeekableBytes {
 public:
  explicit SeekableBytes(Input& input);
  explicit SeekableBytes(std::string bytes)
      : memory_(std::move(bytes)), size_(std::ssize(memory_)) {}

  int64_t Size() const { return size_; }
  /// Fewer than `count` at the end.
  std::string At(int64_t offset, int64_t count) const;

 private:
  Descriptor file_;
  std::string memory_;
  int64_t size_ = 0;
};

}  // namespace linnet
