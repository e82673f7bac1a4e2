#pragma once

#include <cstddef>
#include <span>

#include "linnet/matrix/data-type.h"

namespace linnet {

/// The memory from an operand's first byte to its last. A GPU learns from these which operations
/// must wait for which.
struct Access {
  const std::byte* begin;
  const std::byte* end;
  bool writes;   // It may read as well.
  bool aligned;  // Whether its rows can be read 16 bytes at a time.

  bool operator==(const Access&) const = default;
  bool Overlaps(const Access& other) const { return begin < other.end && other.begin < end; }
};

/// The most operands of a kernel whose accesses are listed.
inline constexpr int kMostAccesses = 12;

/// One kernel of list.h, to be run for each of `rows` rows of `cols` columns.
struct KernelCall {
  int kernel;
  const void* args;
  DataType type;
  int rows;
  int cols;
  /// The work for each element, as a multiple of a pointwise function's.
  int64_t effort = 1;
  /// All the memory that it uses, or nothing if that is not known.
  std::span<const Access> accesses;
};

}  // namespace linnet
