// Kaldi's matrices and vectors. Float and double are interchangeable on input.
#pragma once

#include <string_view>
#include <vector>

#include "linnet/io/reader.h"
#include "linnet/io/writer.h"
#include "linnet/matrix/cu-matrix.h"

namespace linnet {

/// Into CPU memory. Accepts the three compressed forms too.
template <typename T>
CuMatrix<T> ReadMatrix(Reader& reader);
template <typename T>
std::vector<T> ReadVector(Reader& reader);

/// The one matrix or vector that a file holds.
template <typename T>
CuMatrix<T> ReadMatrixFile(std::string_view rxfilename);
std::vector<double> ReadVectorFile(std::string_view rxfilename);

// From any device, in the view's own element type.
void WriteMatrix(Writer& writer, ConstMatrixView matrix);
void WriteVector(Writer& writer, ConstMatrixView row);

}  // namespace linnet
