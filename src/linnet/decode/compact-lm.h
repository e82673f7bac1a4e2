// The compact form of an n-gram model: its tables as they lie in memory. docs/language-models.md
// gives the layout.
#pragma once

#include <array>
#include <bit>

#include "linnet/decode/ngram-tables.h"

namespace linnet {

static_assert(std::endian::native == std::endian::little);

struct CompactLmHeader {
  /// No text starts so, and a change of line ends spoils it.
  static constexpr std::string_view kMagic = "\x89Linnet LM\r\n";
  static constexpr uint32_t kVersion = 1;
  /// Every array of the body starts at a multiple of this.
  static constexpr size_t kAlignment = 4;

  /// The header that belongs before these bytes.
  static CompactLmHeader Of(std::span<const char> body);

  std::array<char, kMagic.size()> magic;
  uint32_t version;
  uint64_t file_size;
  uint64_t checksum;
};

/// The input must start with kMagic. The tables point into its bytes.
NgramTables ReadCompactLm(Input& input);

}  // namespace linnet
