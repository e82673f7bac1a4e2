#include "linnet/io/compressed-matrix.h"

#include <array>
#include <cstdint>
#include <limits>

namespace linnet {
namespace {

struct Header {
  float min;
  float range;
  int32_t rows;
  int32_t cols;

  int64_t Size() const { return int64_t{rows} * cols; }

  template <typename Code>
  float Decode(Code code) const {
    return min + range * (1.0F / std::numeric_limits<Code>::max()) * static_cast<float>(code);
  }
};

template <typename Code>
std::vector<float> ReadUniform(Reader& reader, const Header& header) {
  const std::vector<Code> codes = reader.ReadRawArray<Code>(header.Size());
  std::vector<float> elements;
  elements.reserve(codes.size());
  for (const Code code : codes) elements.push_back(header.Decode(code));
  return elements;
}

/// Each column has its 0th, 25th, 75th and 100th percentile, and a byte interpolates between two.
std::vector<float> ReadByPercentiles(Reader& reader, const Header& header) {
  constexpr std::array<int, 4> kKnots = {0, 64, 192, 255};
  const auto percentiles = reader.ReadRawArray<std::array<uint16_t, 4>>(header.cols);
  const auto codes = reader.ReadRawArray<uint8_t>(header.Size());
  std::vector<float> elements(codes.size());
  for (int64_t col = 0; col < header.cols; ++col) {
    for (int64_t row = 0; row < header.rows; ++row) {
      const int code = codes[col * header.rows + row];
      const int piece = (code > kKnots[1] ? 1 : 0) + (code > kKnots[2] ? 1 : 0);
      const float low = header.Decode(percentiles[col][piece]);
      const float high = header.Decode(percentiles[col][piece + 1]);
      elements[row * header.cols + col] =
          low + (high - low) * static_cast<float>(code - kKnots[piece]) /
                    static_cast<float>(kKnots[piece + 1] - kKnots[piece]);
    }
  }
  return elements;
}

}  // namespace

CompressedMatrix ReadCompressedMatrix(Reader& reader) {
  auto* read = ReadByPercentiles;
  if (reader.TryToken("CM2")) {
    read = ReadUniform<uint16_t>;
  } else if (reader.TryToken("CM3")) {
    read = ReadUniform<uint8_t>;
  } else if (!reader.TryToken("CM")) {
    reader.Unexpected("CM, CM2 or CM3");
  }
  const auto header = reader.ReadRaw<Header>();
  Require(header.rows >= 0 && header.cols >= 0,
          "found a compressed matrix of {} x {}, expected sizes of 0 or more", header.rows,
          header.cols);
  return {header.rows, header.cols, read(reader, header)};
}

}  // namespace linnet
