#pragma once

#include <cstdint>
#include <span>

namespace linnet {

/// CRC-32, as zlib computes it. `before` is that of the bytes which these continue.
uint32_t Checksum(std::span<const std::byte> bytes, uint32_t before = 0);

template <typename Container>
uint32_t ChecksumOf(const Container& values, uint32_t before = 0) {
  return Checksum(std::as_bytes(std::span(values)), before);
}

}  // namespace linnet
