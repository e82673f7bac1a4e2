#pragma once

#include <vector>

#include "linnet/io/reader.h"

namespace linnet {

struct CompressedMatrix {
  int rows = 0;
  int cols = 0;
  std::vector<float> elements;  // Decoded, by row.
};

/// Reads a CM, CM2 or CM3 token and its data.
CompressedMatrix ReadCompressedMatrix(Reader& reader);

}  // namespace linnet
