#include "linnet/io/tables/table-values.h"

#include "linnet/base/log.h"
#include "linnet/base/text.h"
#include "linnet/io/matrix-io.h"

namespace linnet {
namespace {

// Segments that were cut by time can end just past the last frame.
constexpr int kRowOvershoot = 3;

struct Span {
  int first;
  int count;
};

/// "first:last", both included, or ":" for all.
Span ParseSpan(std::string_view text, int size, int overshoot) {
  if (text == ":") return {0, size};
  const std::vector<int> ends = ParseInts(text, ":");
  Require(ends.size() == 2 && ends[0] >= 0 && ends[0] <= ends[1] && ends[0] < size &&
              ends[1] - overshoot < size,
          "found the range {}, expected first:last within 0:{}", Quoted(text), size - 1);
  if (ends[1] >= size) LINNET_WARN("The range {} is cut back to the {} there are", text, size);
  return {ends[0], std::min(ends[1], size - 1) - ends[0] + 1};
}

template <typename Read>
void ReadWith(ValueSource& source, const Read& read) {
  Reader reader(source.input);
  reader.Located([&] { read(reader); });
}

/// A value that is one line in text must not continue on the next, where the next key stands.
void RequireMoreOnLine(Reader& reader, std::string_view expected) {
  Require(reader.IsBinary() || !reader.AtLineEnd(), "the line ends early: expected {}", expected);
}

template <typename Number>
void ReadLoneNumber(ValueSource& source, Number (Reader::*read)(), Number& value) {
  ReadWith(source, [&](Reader& reader) {
    RequireMoreOnLine(reader, "a number");
    value = (reader.*read)();
    if (!reader.IsBinary() && !reader.AtLineEnd()) reader.Unexpected("the end of the line");
  });
}

void ReadPair(Reader& reader, Posterior::value_type& frame) {
  const int id = reader.ReadInt();
  RequireMoreOnLine(reader, "a weight");
  frame.emplace_back(id, reader.ReadFloat());
}

void ReadBinaryPosterior(Reader& reader, Posterior& value) {
  for (int frames = reader.ReadSize(); frames > 0; --frames) {
    auto& frame = value.emplace_back();
    for (int pairs = reader.ReadSize(); pairs > 0; --pairs) ReadPair(reader, frame);
  }
}

void ReadTextPosterior(Reader& reader, Posterior& value) {
  while (!reader.AtLineEnd()) {
    if (!reader.TryToken("[")) reader.Unexpected("'[' and a frame's pairs of id and weight");
    auto& frame = value.emplace_back();
    for (RequireMoreOnLine(reader, "']'"); !reader.TryToken("]");
         RequireMoreOnLine(reader, "']'")) {
      ReadPair(reader, frame);
    }
  }
}

}  // namespace

void ReadValue(ValueSource& source, CuMatrix<float>& value) {
  ReadWith(source, [&](Reader& reader) { value = ReadMatrix<float>(reader); });
  const std::string_view range = std::exchange(source.range, {});
  if (range.empty()) return;
  const size_t comma = range.find(',');
  const Span rows = ParseSpan(range.substr(0, comma), value.NumRows(), kRowOvershoot);
  const Span cols = ParseSpan(comma == std::string_view::npos ? ":" : range.substr(comma + 1),
                              value.NumCols(), 0);
  value = CuMatrix<float>(value.View().Rows(rows.first, rows.count).Cols(cols.first, cols.count),
                          Device::Cpu());
}

void ReadValue(ValueSource& source, std::vector<float>& value) {
  ReadWith(source, [&](Reader& reader) { value = ReadVector<float>(reader); });
  const std::string_view range = std::exchange(source.range, {});
  if (range.empty()) return;
  const Span span = ParseSpan(range, static_cast<int>(value.size()), kRowOvershoot);
  value = std::vector(value.begin() + span.first, value.begin() + span.first + span.count);
}

void ReadValue(ValueSource& source, std::vector<int>& value) {
  value.clear();
  ReadWith(source, [&](Reader& reader) {
    if (reader.IsBinary()) {
      for (int left = reader.ReadSize(); left > 0; --left) value.push_back(reader.ReadInt());
    } else {
      while (!reader.AtLineEnd()) value.push_back(reader.ReadInt());
    }
  });
}

void ReadValue(ValueSource& source, Posterior& value) {
  value.clear();
  ReadWith(source, [&](Reader& reader) {
    (reader.IsBinary() ? ReadBinaryPosterior : ReadTextPosterior)(reader, value);
  });
}

void ReadValue(ValueSource& source, int& value) { ReadLoneNumber(source, &Reader::ReadInt, value); }

void ReadValue(ValueSource& source, float& value) {
  ReadLoneNumber(source, &Reader::ReadFloat, value);
}

void WriteValue(Output& output, bool binary, ConstMatrixView value) {
  Writer writer(output, binary);
  WriteMatrix(writer, value);
}

void WriteValue(Output& output, bool binary, const std::vector<float>& value) {
  Writer writer(output, binary);
  WriteVector(writer, ViewOf(value));
}

void WriteValue(Output& output, bool binary, const std::vector<int>& value) {
  Writer writer(output, binary);
  if (binary) writer.WriteInt(static_cast<int>(value.size()));
  for (const int element : value) writer.WriteInt(element);
  writer.WriteText("\n");
}

void WriteValue(Output& output, bool binary, const Posterior& value) {
  Writer writer(output, binary);
  if (binary) writer.WriteInt(static_cast<int>(value.size()));
  for (const auto& frame : value) {
    if (binary) writer.WriteInt(static_cast<int>(frame.size()));
    writer.WriteText("[ ");
    for (const auto& [id, weight] : frame) {
      writer.WriteInt(id);
      writer.WriteFloat(weight);
    }
    writer.WriteText("] ");
  }
  writer.WriteText("\n");
}

void WriteValue(Output& output, bool binary, float value) {
  Writer writer(output, binary);
  writer.WriteFloat(value);
  writer.WriteText("\n");
}

}  // namespace linnet
