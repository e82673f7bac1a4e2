// A binary model's weights in 8 or 16 bits. docs/formats.md has the layout.
#pragma once

#include "linnet/io/reader.h"
#include "linnet/io/writer.h"
#include "linnet/matrix/cu-matrix.h"

namespace linnet {

inline constexpr std::string_view kInt8Matrix = "QM ";
inline constexpr std::string_view kFp16Matrix = "HM ";

// These take floats on the CPU.
/// Each row is an output, and has its own scale.
void WriteInt8Matrix(Writer& writer, ConstMatrixView matrix);
/// Each column is an output, and has its own scale. The rows are in a block for each tap.
void WriteInt8Filters(Writer& writer, ConstMatrixView matrix, int taps);
/// False, with nothing written, if a value is beyond fp16's range.
bool TryWriteFp16Matrix(Writer& writer, ConstMatrixView matrix);

// These read what follows the token.

/// Gives an int8 matrix as floats, a few rows at a time.
class Int8MatrixReader {
 public:
  explicit Int8MatrixReader(Reader& reader);

  int NumRows() const { return rows_; }
  int NumCols() const { return cols_; }
  /// Whether the file is known to be long enough, so that memory may be taken for all of it.
  bool IsAllThere() const;
  void ReadRows(MatrixView out);
  /// Memory follows the data that arrives.
  CuMatrix<float> ReadAll();

 private:
  void ToFloats(const int8_t* levels, MatrixView out);

  Reader& reader_;
  int rows_;
  int cols_;
  bool scales_columns_;
  std::vector<float> scales_;
  std::vector<int8_t> levels_;
  int next_row_ = 0;
};

CuMatrix<float> ReadInt8Matrix(Reader& reader);
CuMatrix<float> ReadFp16Matrix(Reader& reader);

}  // namespace linnet
