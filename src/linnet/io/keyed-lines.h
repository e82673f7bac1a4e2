#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "linnet/base/function-ref.h"
#include "linnet/io/input.h"

namespace linnet {

/// A line of a script, a transcript file or the like: a key, white space, and the rest.
struct KeyedLine {
  std::string key;
  std::string rest;
  std::string position;
  bool has_tab = false;  // Whether a tab parts the key from the rest.
};

/// The next line that is not blank.
std::optional<KeyedLine> ReadKeyedLine(Input& input);

/// Keeps the first line of each key.
void SortByKey(std::vector<KeyedLine>& lines, FunctionRef<void(const std::string&)> report_repeat);

/// Spreadsheets quote a cell that holds a comma. So may a transcript, and so it is only a warning.
void WarnOfQuotes(const std::vector<KeyedLine>& lines);

/// All the lines, sorted by key. A key that comes twice is an error.
std::vector<KeyedLine> ReadKeyedLines(std::string_view rxfilename);

/// The file in "ark:FILE", as Kaldi's programs name such lines. Any other name is a file already.
std::string TextTableFile(const std::string& name);

/// In the result of ReadKeyedLines; null if absent.
const KeyedLine* FindLine(const std::vector<KeyedLine>& lines, std::string_view key);

}  // namespace linnet
