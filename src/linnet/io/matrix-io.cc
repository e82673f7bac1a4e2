#include "linnet/io/matrix-io.h"

#include <cmath>
#include <limits>

#include "linnet/io/compressed-matrix.h"

namespace linnet {
namespace {

template <typename T>
struct Values {
  int rows = 0;
  int cols = 0;
  std::vector<T> elements;
};

template <typename T>
void RequireFinite(const Values<T>& values) {
  for (size_t i = 0; i < values.elements.size(); ++i) {
    Require(std::isfinite(values.elements[i]), "found {} at element {}, expected a finite number",
            values.elements[i], i + 1);
  }
}

template <typename T, typename Stored>
std::vector<T> Converted(std::vector<Stored> stored) {
  if constexpr (std::is_same_v<T, Stored>) {
    return stored;
  } else {
    return {stored.begin(), stored.end()};
  }
}

template <typename T>
Values<T> ReadBinary(Reader& reader, bool matrix) {
  Values<T> values;
  Input& input = reader.Source();
  const bool single = input.TrySkip(matrix ? "FM " : "FV ");
  if (single || input.TrySkip(matrix ? "DM " : "DV ")) {
    values.rows = matrix ? reader.ReadSize() : 1;
    values.cols = reader.ReadSize();
    const int64_t count = int64_t{values.rows} * values.cols;
    values.elements = single ? Converted<T>(reader.ReadRawArray<float>(count))
                             : Converted<T>(reader.ReadRawArray<double>(count));
  } else if (matrix && input.StartsWith("CM")) {
    CompressedMatrix decoded = ReadCompressedMatrix(reader);
    values = {decoded.rows, decoded.cols, Converted<T>(std::move(decoded.elements))};
  } else {
    reader.Unexpected(matrix ? "a matrix (FM, DM or CM)" : "a vector (FV or DV)");
  }
  if (values.elements.empty()) values = {};
  if (reader.RefusesNonFinite()) RequireFinite(values);
  return values;
}

template <typename T>
Values<T> ReadText(Reader& reader, bool matrix) {
  if (!reader.TryToken("[")) {
    const bool audio = reader.Source().StartsWith("RIFF") || reader.Source().StartsWith("fLaC");
    Require(!audio, "found audio, expected a matrix; wav-to-feats turns audio into features");
    reader.Unexpected(matrix ? "'[' and a matrix" : "'[' and a vector");
  }
  Values<T> values;
  size_t row_start = 0;
  for (;;) {
    const bool line_ends = reader.AtLineEnd();
    const int next = reader.Source().Peek();
    if (next == Input::kEnd || next == '<' || next == '[') reader.Unexpected("a number or ']'");
    if (!line_ends && next != ';' && next != ']') {
      values.elements.push_back(
          static_cast<T>(sizeof(T) == 4 ? reader.ReadFloat() : reader.ReadDouble()));
      continue;
    }
    const size_t count = values.elements.size() - row_start;
    if (count > 0 && (matrix || next == ']')) {
      Require(count <= std::numeric_limits<int>::max(), "a row of {} values is too long", count);
      if (++values.rows == 1) values.cols = static_cast<int>(count);
      Require(static_cast<int>(count) == values.cols,
              "found {} values in row {}, expected {} as in the first", count, values.rows,
              values.cols);
      row_start = values.elements.size();
    }
    if (reader.Source().Get() == ']') return values;
  }
}

template <typename T>
Values<T> ReadValues(Reader& reader, bool matrix) {
  return reader.IsBinary() ? ReadBinary<T>(reader, matrix) : ReadText<T>(reader, matrix);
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
  const Values<T> values = ReadValues<T>(reader, /*matrix=*/true);
  const ConstMatrixView view(reinterpret_cast<const std::byte*>(values.elements.data()),
                             values.rows, values.cols, values.cols, TypeOf<T>(), Device::Cpu());
  return CuMatrix<T>(view, Device::Cpu());
}

template <typename T>
std::vector<T> ReadVector(Reader& reader) {
  return ReadValues<T>(reader, /*matrix=*/false).elements;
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
