#include "linnet/data/label-tracks.h"

#include <algorithm>
#include <cmath>

#include "linnet/base/text.h"

namespace linnet {
namespace {

/// Audacity writes the decimal mark of its user's language.
std::string WithPoint(std::string field) {
  std::ranges::replace(field, ',', '.');
  return field;
}

/// As a spreadsheet saves it too, so that such a file is refused and not taken for a transcript.
bool IsLabelLine(std::string_view line) {
  const bool has_point = line.find('.') != std::string_view::npos;
  const std::vector<std::string> fields = Split(line, has_point ? " \t;\"," : " \t;\"");
  if (fields.size() < 2) return false;
  const auto start = ParseNumber<double>(WithPoint(fields[0]));
  const auto end = ParseNumber<double>(WithPoint(fields[1]));
  const bool has_fraction = (fields[0] + fields[1]).find('.') != std::string::npos;
  return start && end &&
         (line.find('\t') != std::string_view::npos || (has_fraction && *end >= *start));
}

Span CheckedSpan(double start, double end, std::string label) {
  Require(start >= 0 && end >= start,
          "found a label from {} to {} s, expected a start from 0 and a later end", start, end);
  return {start, end, std::move(label)};
}

}  // namespace

double ParseSeconds(std::string_view field) {
  const auto value = ParseNumber<double>(field);
  if (!value || !std::isfinite(*value)) throw Error("{}", Mismatch(field, "seconds, such as 1.25"));
  return *value;
}

bool IsLabelTrack(const std::string& path) {
  constexpr int kLinesLookedAt = 10;  // A title may come first.
  Input input(path);
  input.TrySkip(kByteOrderMark);
  std::string line;
  for (int count = 0; count < kLinesLookedAt && input.ReadLine(line); ++count) {
    if (IsLabelLine(Trim(line))) return true;
  }
  return false;
}

std::vector<Span> ReadLabelTrack(const std::string& path) {
  std::vector<Span> spans;
  for (Input input(path); const auto line = ReadKeyedLine(input);) {
    if (line->key == "\\") continue;  // The frequencies of the label before.
    AtPosition(line->position, [&] {
      const std::vector<std::string> fields = Split(line->rest);
      Require(!fields.empty(),
              "found one field, expected a start, an end and a label, with tabs between");
      const Span span =
          CheckedSpan(ParseSeconds(WithPoint(line->key)), ParseSeconds(WithPoint(fields[0])),
                      fields.size() > 1 ? Join({fields.begin() + 1, fields.end()}, " ") : "label");
      if (span.end > span.start) spans.push_back(span);
    });
  }
  return spans;
}

void ReadRttm(const std::string& rxfilename, std::map<std::string, std::vector<Span>>& tracks) {
  static const std::vector<std::string> other_types = Split(
      "SPKR-INFO SEGMENT NOSCORE NO_RT_METADATA LEXEME NON-LEX NON-SPEECH FILLER EDIT IP SU CB "
      "A/P");
  for (Input input(rxfilename); const auto line = ReadKeyedLine(input);) {
    if (line->key.starts_with(";;") || std::ranges::count(other_types, line->key) > 0) continue;
    AtPosition(line->position, [&] {
      const std::vector<std::string> fields = Split(line->rest);
      if (fields.size() == 3) {
        tracks[line->key].push_back(
            CheckedSpan(ParseSeconds(fields[0]), ParseSeconds(fields[1]), fields[2]));
        return;
      }
      Require(line->key == "SPEAKER" && fields.size() >= 7,
              "found {} and {} more fields, expected 'SPEAKER FILE CHANNEL START DURATION <NA> "
              "<NA> NAME'",
              Quoted(line->key), fields.size());
      const double start = ParseSeconds(fields[2]);
      tracks[fields[0]].push_back(CheckedSpan(start, start + ParseSeconds(fields[3]),
                                              fields[6] == "<NA>" ? "speech" : fields[6]));
    });
  }
}

}  // namespace linnet
