#pragma once

#include <cstdint>
#include <span>

namespace linnet {

/// CRC-32, as zlib computes it.
uint32_t Checksum(std::span<const std::byte> bytes);

template <typename Container>
uint32_t ChecksumOf(const Container& values) {
  return Checksum(std::as_bytes(std::span(values)));
}

}  // namespace linnet
