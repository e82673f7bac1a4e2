#include "linnet/io/field-reader.h"

#include "linnet/base/error.h"
#include "linnet/base/text.h"
#include "linnet/io/audio-signature.h"

namespace linnet {

FieldReader::FieldReader(Input& input) : input_(input) {
  AtPosition(PositionOf(1), [&] { RefuseAudio(input, "lines of text"); });
}

bool FieldReader::Next() {
  do {
    ++line_;
    if (!TakeBufferedLine() && !CopyLine()) return false;
  } while (fields_.empty());
  return true;
}

std::string FieldReader::PositionOf(int64_t line) const {
  return input_.StartedAtOffset() ? input_.Position() : fmt::format("{}:{}", input_.Name(), line);
}

bool FieldReader::TakeBufferedLine() {
  // A file whose lines end in CR alone would otherwise be searched to its end for every line.
  constexpr size_t kLongestSearch = 4096;
  const std::string_view buffered = input_.Buffered().substr(0, kLongestSearch);
  const size_t newline = buffered.find('\n');
  if (newline == std::string_view::npos) return false;
  std::string_view line = buffered.substr(0, newline);
  if (line.ends_with('\r')) line.remove_suffix(1);
  if (!SplitLine(line)) {
    if (line.starts_with(kByteOrderMark) || line.find('\r') != std::string_view::npos) return false;
    RequireTextHere(line);
  }
  input_.Skip(newline);
  input_.Get();
  return true;
}

bool FieldReader::CopyLine() {
  // On any line, because such files are often joined with cat.
  input_.TrySkip(kByteOrderMark);
  if (!AtPosition(Position(), [&] { return input_.ReadLine(copy_); })) return false;
  if (!SplitLine(copy_)) RequireTextHere(Trim(copy_));
  return true;
}

bool FieldReader::SplitLine(std::string_view line) {
  fields_.clear();
  bool is_plain = true;
  size_t start = 0;
  for (size_t place = 0; place < line.size(); ++place) {
    const char byte = line[place];
    const bool is_printable = static_cast<signed char>(byte) > ' ';
    if (is_printable) continue;
    if (byte != ' ' && byte != '\t') is_plain = false;
    if (!IsSpace(byte)) continue;
    if (place > start) fields_.emplace_back(line.data() + start, place - start);
    start = place + 1;
  }
  if (start < line.size()) fields_.emplace_back(line.data() + start, line.size() - start);
  return is_plain;
}

void FieldReader::RequireTextHere(std::string_view line) const {
  if (!IsText(line)) AtPosition(Position(), [&] { RequireText(line); });
}

}  // namespace linnet
