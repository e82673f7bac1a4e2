#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "linnet/io/input.h"

namespace linnet {

/// Lines of text, split at white space. It is for files of millions of lines, where ReadKeyedLine's
/// copies would take most of the time.
class FieldReader {
 public:
  explicit FieldReader(Input& input);

  /// Moves to the next line that is not blank. False at the end. Throws unless the line is UTF-8.
  bool Next();
  /// They last until the input is used again.
  std::span<const std::string_view> Fields() const { return fields_; }

  int64_t Line() const { return line_; }
  std::string Position() const { return PositionOf(line_); }
  std::string PositionOf(int64_t line) const;

 private:
  /// False if the line does not lie whole in the input's buffer, or needs more care.
  bool TakeBufferedLine();
  bool CopyLine();
  /// Returns whether the line has only printable ASCII, spaces and tabs.
  bool SplitLine(std::string_view line);
  void RequireTextHere(std::string_view line) const;

  Input& input_;
  int64_t line_ = 0;
  std::string copy_;
  std::vector<std::string_view> fields_;
};

}  // namespace linnet
