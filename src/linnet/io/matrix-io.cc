#include "linnet/io/matrix-io.h"

#include <cmath>
#include <limits>

#include "linnet/io/compressed-matrix.h"
#include "linnet/io/quantized-matrix.h"
#include "linnet/io/weights-file.h"
#include "linnet/matrix/ops/basic.h"

namespace linnet {
namespace {

template <typename T>
CuMatrix<T> MatrixOf(const auto& elements, int rows, int cols) {
  using Stored = typename std::remove_cvref_t<decltype(elements)>::value_type;
  return CuMatrix<T>(ConstMatrixView(reinterpret_cast<const std::byte*>(elements.data()), rows,
                                     cols, cols, TypeOf<Stored>(), Device::Cpu()),
                     Device::Cpu());
}

template <typename T>
void RequireFinite(const CuMatrix<T>& matrix) {
  // The runtime library has no kernels on doubles.
  if (std::is_same_v<T, float> && AllFinite(matrix)) return;
  for (int64_t row = 0, element = 1; row < matrix.NumRows(); ++row) {
    for (const T value : matrix.HostRow(static_cast<int>(row))) {
      Require(std::isfinite(value), "found {} at element {}, expected a finite number", value,
              element++);
    }
  }
}

template <typename T, typename Stored>
CuMatrix<T> ReadElements(Reader& reader, int rows, int cols) {
  const int64_t count = int64_t{rows} * cols;
  // Only a size that the file bears out is trusted with memory.
  if (!std::is_same_v<T, Stored> || count > reader.Source().KnownSize() / SizeOf(TypeOf<T>())) {
    return MatrixOf<T>(reader.ReadRawArray<Stored>(count), rows, cols);
  }
  CuMatrix<T> matrix(Device::Cpu());
  reader.ReadBytes(matrix.Resize(rows, cols).Data(), count * sizeof(T));
  return matrix;
}

template <typename T>
CuMatrix<T> ReadBinary(Reader& reader, bool matrix) {
  CuMatrix<T> values(Device::Cpu());
  Input& input = reader.Source();
  const bool single = input.TrySkip(matrix ? "FM " : "FV ");
  if (single || input.TrySkip(matrix ? "DM " : "DV ")) {
    const int rows = matrix ? reader.ReadSize() : 1;
    const int cols = reader.ReadSize();
    values = single ? ReadElements<T, float>(reader, rows, cols)
                    : ReadElements<T, double>(reader, rows, cols);
  } else if (matrix && input.StartsWith("CM")) {
    const CompressedMatrix decoded = ReadCompressedMatrix(reader);
    values = MatrixOf<T>(decoded.elements, decoded.rows, decoded.cols);
  } else if (const bool int8 = matrix && input.TrySkip(kInt8Matrix);
             int8 || (matrix && input.TrySkip(kFp16Matrix))) {
    values.Assign(int8 ? ReadInt8Matrix(reader) : ReadFp16Matrix(reader));
  } else {
    reader.Unexpected(matrix ? "a matrix (FM, DM or CM)" : "a vector (FV or DV)");
  }
  if (values.View().Empty()) values.Resize(0, 0);
  if (reader.RefusesNonFinite()) RequireFinite(values);
  return values;
}

template <typename T>
CuMatrix<T> ReadText(Reader& reader, bool matrix) {
  if (!reader.TryToken("[")) reader.Unexpected(matrix ? "'[' and a matrix" : "'[' and a vector");
  std::vector<T> elements;
  int rows = 0;
  int cols = 0;
  for (;;) {
    reader.ReadPlainNumbers(elements);
    const bool line_ends = reader.AtLineEnd();
    const int next = reader.Source().Peek();
    if (next == Input::kEnd || next == '<' || next == '[') reader.Unexpected("a number or ']'");
    if (!line_ends && next != ';' && next != ']') {
      elements.push_back(static_cast<T>(sizeof(T) == 4 ? reader.ReadFloat() : reader.ReadDouble()));
      continue;
    }
    const int64_t count = std::ssize(elements) - int64_t{rows} * cols;
    if (count > 0 && (matrix || next == ']')) {
      Require(count <= std::numeric_limits<int>::max(), "a row of {} values is too long", count);
      if (++rows == 1) cols = static_cast<int>(count);
      Require(count == cols, "found {} values in row {}, expected {} as in the first", count, rows,
              cols);
    }
    if (reader.Source().Get() == ']') return MatrixOf<T>(elements, rows, cols);
  }
}

template <typename T>
CuMatrix<T> ReadValues(Reader& reader, bool matrix) {
  if (reader.IsBinary()) return ReadBinary<T>(reader, matrix);
  const std::optional<std::string> tensor = TryReadReference(reader);
  if (!tensor) return ReadText<T>(reader, matrix);
  Input input(reader.weights->InBinaryForm(*tensor), "");
  Reader stored(input, Reader::Content::kModel);
  return ReadBinary<T>(stored, matrix);
}

template <typename Read>
auto ReadFile(std::string_view rxfilename, const Read& read) {
  Input input(rxfilename);
  Reader reader(input, Reader::Content::kModel);
  auto value = reader.Located([&] { return read(reader); });
  input.Finish();
  return value;
}

template <typename T>
void WriteRows(Writer& writer, ConstMatrixView view, std::string_view before_row) {
  for (int row = 0; row < view.NumRows() && !view.Empty(); ++row) {
    writer.WriteText(before_row);
    if (writer.IsBinary()) {
      writer.WriteRaw(view.HostRow<T>(row));
    } else {
      for (const T value : view.HostRow<T>(row)) writer.WriteTextNumber(value);
    }
  }
}

void WriteValues(Writer& writer, ConstMatrixView view, bool matrix) {
  MatrixBuffer downloaded;
  if (view.GetDevice().IsGpu()) view = downloaded.Assign(view, view.Type(), Device::Cpu());
  const bool single = view.Type() == DataType::kFloat;
  if (writer.IsBinary()) {
    writer.WriteToken(fmt::format("{}{}", single ? 'F' : 'D', matrix ? 'M' : 'V'));
    // Kaldi accepts an empty matrix only as 0 x 0.
    if (matrix) writer.WriteInt(view.Empty() ? 0 : view.NumRows());
    writer.WriteInt(view.Empty() ? 0 : view.NumCols());
  }
  writer.WriteText(view.Empty() ? " [ " : " [");
  (single ? WriteRows<float> : WriteRows<double>)(writer, view, matrix ? "\n  " : " ");
  writer.WriteText("]\n");
}

}  // namespace

template <typename T>
CuMatrix<T> ReadMatrix(Reader& reader) {
  return ReadValues<T>(reader, /*matrix=*/true);
}

template <typename T>
std::vector<T> ReadVector(Reader& reader) {
  return ToVector<T>(ReadValues<T>(reader, /*matrix=*/false));
}

template <typename T>
CuMatrix<T> ReadMatrixFile(std::string_view rxfilename) {
  return ReadFile(rxfilename, ReadMatrix<T>);
}

std::vector<double> ReadVectorFile(std::string_view rxfilename) {
  return ReadFile(rxfilename, ReadVector<double>);
}

template CuMatrix<float> ReadMatrix(Reader&);
template CuMatrix<double> ReadMatrix(Reader&);
template std::vector<float> ReadVector(Reader&);
template std::vector<double> ReadVector(Reader&);
template CuMatrix<float> ReadMatrixFile(std::string_view);
template CuMatrix<double> ReadMatrixFile(std::string_view);

void WriteMatrix(Writer& writer, ConstMatrixView matrix) {
  WriteValues(writer, matrix, /*matrix=*/true);
}

void WriteVector(Writer& writer, ConstMatrixView row) {
  WriteValues(writer, row, /*matrix=*/false);
}

}  // namespace linnet
