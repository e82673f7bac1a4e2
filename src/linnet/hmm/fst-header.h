#pragma once

#include <string>
#include <string_view>

#include "linnet/io/reader.h"

namespace linnet {

/// The start of one of OpenFst's binary files, as lattices and decoding graphs have it.
struct FstHeader {
  static constexpr std::string_view kMagic = "\xd6\xfd\xb2\x7e";

  /// Reads what follows the magic number, and passes over any symbol tables.
  static FstHeader Read(Reader& reader);

  std::string container;  // Such as vector or const.
  std::string arc_type;
  int32_t version = 0;
  bool is_aligned = false;  // Whether its arrays start at multiples of 16 bytes.
  int64_t start = 0;
  int64_t states = 0;
  int64_t arcs = 0;   // A vector FST may leave it 0.
  int64_t bytes = 0;  // Up to here, from the start of the magic number.
};

}  // namespace linnet
