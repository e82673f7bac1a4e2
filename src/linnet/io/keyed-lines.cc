#include "linnet/io/keyed-lines.h"

#include <algorithm>

#include "linnet/base/error.h"
#include "linnet/base/log.h"
#include "linnet/base/text.h"
#include "linnet/io/audio-signature.h"

namespace linnet {

std::optional<KeyedLine> ReadKeyedLine(Input& input) {
  for (std::string line;;) {
    const std::string position = input.Position();
    // On any line, because such files are often joined with cat.
    input.TrySkip(kByteOrderMark);
    const bool found = AtPosition(position, [&] {
      RefuseAudio(input, "lines of text");
      return input.ReadLine(line);
    });
    if (!found) return std::nullopt;
    const std::string_view text = Trim(line);
    if (text.empty()) continue;
    AtPosition(position, [&] { RequireText(text); });
    const std::string_view key = text.substr(0, text.find_first_of(kWhiteSpace));
    const std::string_view rest = Trim(text.substr(key.size()));
    const bool has_tab = text.find('\t') < text.size() - rest.size();
    return KeyedLine{std::string(key), std::string(rest), position, has_tab};
  }
}

void SortByKey(std::vector<KeyedLine>& lines, FunctionRef<void(const std::string&)> report_repeat) {
  std::ranges::stable_sort(lines, {}, &KeyedLine::key);
  for (size_t index = 1; index < lines.size(); ++index) {
    if (lines[index].key != lines[index - 1].key) continue;
    report_repeat(fmt::format("{}: the key {} was already used at {}", lines[index].position,
                              Quoted(lines[index].key), lines[index - 1].position));
  }
  lines.erase(std::ranges::unique(lines, {}, &KeyedLine::key).begin(), lines.end());
}

void WarnOfQuotes(const std::vector<KeyedLine>& lines) {
  const auto quoted = std::ranges::find_if(lines, [](const KeyedLine& line) {
    return line.rest.starts_with('"') && line.rest.ends_with('"');
  });
  if (quoted == lines.end()) return;
  LINNET_WARN(
      "{}: the double quotes around {} count as text. If a spreadsheet added them, remove them.",
      quoted->position, Quoted(quoted->rest));
}

std::vector<KeyedLine> ReadKeyedLines(std::string_view rxfilename) {
  Input input(rxfilename);
  std::vector<KeyedLine> lines;
  while (auto line = ReadKeyedLine(input)) lines.push_back(std::move(*line));
  WarnOfQuotes(lines);
  SortByKey(lines, [](const std::string& message) { throw Error("{}", message); });
  return lines;
}

std::string TextTableFile(const std::string& name) {
  if (!TableName::IsSpecifier(name)) return name;
  const TableName table = TableName::ForReading(name);
  Require(table.has_archive, "found '{}', expected a file or 'ark:FILE'", name);
  return table.archive;
}

const KeyedLine* FindLine(const std::vector<KeyedLine>& lines, std::string_view key) {
  const auto line = std::ranges::lower_bound(lines, key, {}, &KeyedLine::key);
  return line != lines.end() && line->key == key ? &*line : nullptr;
}

}  // namespace linnet
