#include "linnet/io/quantized-matrix.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace linnet {
namespace {

constexpr float kLargestLevel = 127;
constexpr float kLargestHalf = 65504;
// A half's bits, moved into a float's places, stand for its value times this.
constexpr float kHalfBias = 0x1p-112F;
constexpr int kMoreFractionBits = 13;
constexpr size_t kBlock = 16;

/// To the nearest, and a tie to the even one.
uint16_t ToHalf(float value) {
  const auto bits = std::bit_cast<uint32_t>(std::abs(value) * kHalfBias);
  const uint32_t rounded =
      bits + (1U << (kMoreFractionBits - 1)) - 1 + (bits >> kMoreFractionBits & 1);
  return static_cast<uint16_t>(rounded >> kMoreFractionBits | (std::signbit(value) ? 0x8000 : 0));
}

float FromHalf(uint16_t half) {
  const float size = std::bit_cast<float>((half & 0x7fffU) << kMoreFractionBits) / kHalfBias;
  return (half & 0x8000) != 0 ? -size : size;
}

void WriteSizes(Writer& writer, std::string_view token, ConstMatrixView matrix) {
  writer.WriteToken(token.substr(0, 2));
  writer.WriteInt(matrix.NumRows());
  writer.WriteInt(matrix.NumCols());
}

int8_t NearestLevel(float level) {
  // Adding this rounds to an integer, which lands in the low bits. Compilers cannot vectorise rint.
  constexpr float kRounder = 0x1.8p23F;
  const int32_t nearest =
      std::bit_cast<int32_t>(level + kRounder) - std::bit_cast<int32_t>(kRounder);
  constexpr auto kLargest = static_cast<int32_t>(kLargestLevel);
  return static_cast<int8_t>(std::clamp(nearest, -kLargest, kLargest));
}

/// What turns a value into levels. Under a scale of zero, every level is zero.
float DivisorFor(float scale) { return scale > 0 ? scale : 1; }

/// Converts in blocks that compilers vectorise, as this takes much of a large model's start.
template <typename From, typename To>
void ConvertEach(const From* from, std::span<To> to, auto convert) {
  size_t col = 0;
  for (; col + kBlock <= to.size(); col += kBlock) {
    std::array<From, kBlock> block;
    std::copy_n(from + col, kBlock, block.begin());
    for (size_t i = 0; i < kBlock; ++i) to[col + i] = convert(block[i]);
  }
  for (; col < to.size(); ++col) to[col] = convert(from[col]);
}

float LargestMagnitude(std::span<const float> values) {
  std::array<float, kBlock> largest{};
  for (; values.size() >= kBlock; values = values.subspan(kBlock)) {
    for (size_t i = 0; i < kBlock; ++i) largest[i] = std::max(largest[i], std::abs(values[i]));
  }
  for (const float value : values) largest[0] = std::max(largest[0], std::abs(value));
  return std::ranges::max(largest);
}

/// Writes all that comes before the levels, and returns the scales.
std::vector<float> WriteInt8Header(Writer& writer, ConstMatrixView matrix, bool scales_columns) {
  std::vector<float> scales(scales_columns ? matrix.NumCols() : matrix.NumRows());
  for (int row = 0; row < matrix.NumRows(); ++row) {
    const std::span<const float> values = matrix.HostRow<float>(row);
    if (scales_columns) {
      for (size_t col = 0; col < values.size(); ++col)
        scales[col] = std::max(scales[col], std::abs(values[col]));
    } else {
      scales[row] = LargestMagnitude(values);
    }
  }
  for (float& scale : scales) scale /= kLargestLevel;
  WriteSizes(writer, kInt8Matrix, matrix);
  writer.WriteInt(scales_columns ? 1 : 0);
  writer.WriteRaw<float>(scales);
  return scales;
}

}  // namespace

void WriteInt8Matrix(Writer& writer, ConstMatrixView matrix) {
  const std::vector<float> scales = WriteInt8Header(writer, matrix, /*scales_columns=*/false);
  std::vector<int8_t> levels(matrix.NumCols());
  for (int row = 0; row < matrix.NumRows(); ++row) {
    const float divisor = DivisorFor(scales[row]);
    ConvertEach(matrix.HostRow<float>(row).data(), std::span(levels),
                [=](float value) { return NearestLevel(value / divisor); });
    writer.WriteRaw<int8_t>(levels);
  }
}

// Neighbouring taps see much the same input, so each makes up for the rounding error of the one
// before (error diffusion). That pays where their inputs correlate by more than a half.
void WriteInt8Filters(Writer& writer, ConstMatrixView matrix, int taps) {
  const std::vector<float> scales = WriteInt8Header(writer, matrix, /*scales_columns=*/true);
  const int channels = matrix.NumRows() / taps;
  CuMatrix<float> errors(channels, matrix.NumCols(), Device::Cpu());
  std::vector<int8_t> levels(matrix.NumCols());
  for (int row = 0; row < matrix.NumRows(); ++row) {
    const std::span<float> carried = errors.HostRow(row % channels);
    for (int col = 0; const float value : matrix.HostRow<float>(row)) {
      const float exact = value / DivisorFor(scales[col]);
      // The largest weight keeps its level: products find the scale again from it.
      const bool is_largest = std::abs(exact) > kLargestLevel - 0.5F;
      levels[col] = NearestLevel(is_largest ? exact : exact + carried[col]);
      carried[col] += exact - static_cast<float>(levels[col]);
      ++col;
    }
    writer.WriteRaw<int8_t>(levels);
  }
}

bool TryWriteFp16Matrix(Writer& writer, ConstMatrixView matrix) {
  std::vector<uint16_t> halves;
  for (int row = 0; row < matrix.NumRows(); ++row) {
    for (const float value : matrix.HostRow<float>(row)) {
      if (std::abs(value) > kLargestHalf) return false;
      halves.push_back(ToHalf(value));
    }
  }
  WriteSizes(writer, kFp16Matrix, matrix);
  writer.WriteRaw<uint16_t>(halves);
  return true;
}

Int8MatrixReader::Int8MatrixReader(Reader& reader)
    : reader_(reader), rows_(reader.ReadSize()), cols_(reader.ReadSize()) {
  const int axis = reader.ReadSize();
  Require(
      axis <= 1 && rows_ > 0 && cols_ > 0,
      "found an int8 matrix of {} x {} with scales along axis {}, expected some values, and 0 or 1",
      rows_, cols_, axis);
  scales_columns_ = axis == 1;
  scales_ = reader.ReadRawArray<float>(scales_columns_ ? cols_ : rows_);
}

bool Int8MatrixReader::IsAllThere() const {
  return reader_.Source().KnownSize() >= int64_t{rows_} * cols_;
}

void Int8MatrixReader::ToFloats(const int8_t* levels, MatrixView out) {
  for (int row = 0; row < out.NumRows(); ++row, ++next_row_, levels += cols_) {
    const std::span<float> values = out.HostRow<float>(row);
    if (scales_columns_) {
      for (int col = 0; col < cols_; ++col)
        values[col] = static_cast<float>(levels[col]) * scales_[col];
    } else {
      const float scale = scales_[next_row_];
      ConvertEach(levels, values, [=](int8_t level) { return static_cast<float>(level) * scale; });
    }
  }
}

void Int8MatrixReader::ReadRows(MatrixView out) {
  levels_.resize(out.Size());
  reader_.ReadBytes(levels_.data(), levels_.size());
  ToFloats(levels_.data(), out);
}

CuMatrix<float> Int8MatrixReader::ReadAll() {
  levels_ = reader_.ReadRawArray<int8_t>(int64_t{rows_} * cols_);
  CuMatrix<float> matrix(Device::Cpu());
  ToFloats(levels_.data(), matrix.Resize(rows_, cols_));
  return matrix;
}

CuMatrix<float> ReadInt8Matrix(Reader& reader) { return Int8MatrixReader(reader).ReadAll(); }

CuMatrix<float> ReadFp16Matrix(Reader& reader) {
  const int rows = reader.ReadSize();
  const int cols = reader.ReadSize();
  Require(rows > 0 && cols > 0, "found an fp16 matrix of {} x {}, expected some values", rows,
          cols);
  const std::vector<uint16_t> halves = reader.ReadRawArray<uint16_t>(int64_t{rows} * cols);
  CuMatrix<float> matrix(rows, cols, Device::Cpu());
  const uint16_t* half = halves.data();
  for (int row = 0; row < rows; ++row) {
    for (float& value : matrix.HostRow(row)) {
      value = FromHalf(*half++);
      Require(std::abs(value) <= kLargestHalf,
              "found NaN or infinity in an fp16 matrix, expected a finite number");
    }
  }
  return matrix;
}

}  // namespace linnet
