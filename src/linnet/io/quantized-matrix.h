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

// Both read what follows the token.
CuMatrix<float> ReadInt8Matrix(Reader& reader);
CuMatrix<float> ReadFp16Matrix(Reader& reader);

}  // namespace linnet
