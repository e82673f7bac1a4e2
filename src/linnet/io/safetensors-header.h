// The safetensors format: 8 bytes with the size of a JSON header, the header, and the tensors.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "linnet/io/input.h"

namespace linnet {

struct SafetensorsHeader {
  static constexpr std::string_view kMetadata = "__metadata__";

  struct Entry {
    std::string type;  // Such as F32.
    std::vector<int64_t> shape;
    std::vector<int64_t> offsets;  // Of its first byte and its end, from the header's end.

    /// Throws unless it has this many bytes, and they lie among the `data_size` after the header.
    void RequireBytes(int64_t count, int64_t data_size) const;
  };

  /// Leaves the input at the first tensor.
  static SafetensorsHeader Read(Input& input);

  std::map<std::string, Entry> tensors;
  std::map<std::string, std::string> metadata;
  int64_t size = 0;  // In bytes, with the 8 before it.
};

}  // namespace linnet
