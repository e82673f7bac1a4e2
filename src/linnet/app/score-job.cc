#include "linnet/app/score-job.h"

#include <algorithm>

#include "linnet/base/error.h"
#include "linnet/base/log.h"
#include "linnet/decode/score.h"
#include "linnet/io/keyed-lines.h"

namespace linnet {
namespace {

/// Warns of the keys in `lines` that `others` lacks, and returns their number.
int64_t WarnOfUnmatched(const std::vector<KeyedLine>& lines, const std::vector<KeyedLine>& others,
                        std::string_view fate) {
  const auto unmatched = [&](const KeyedLine& line) {
    return FindLine(others, line.key) == nullptr;
  };
  const int64_t count = std::ranges::count_if(lines, unmatched);
  if (count > 0) {
    const KeyedLine& first = *std::ranges::find_if(lines, unmatched);
    LINNET_WARN("{} of {} {}; the first is '{}' at {}", count, lines.size(), fate, first.key,
                first.position);
  }
  return count;
}

}  // namespace

std::string ScoreReport(const std::string& reference_file, const std::string& hypothesis_file,
                        bool characters, int examples) {
  const std::vector<KeyedLine> references = ReadKeyedLines(TextTableFile(reference_file));
  const std::vector<KeyedLine> hypotheses = ReadKeyedLines(TextTableFile(hypothesis_file));
  WarnOfUnmatched(hypotheses, references, "hypotheses have no reference, and are ignored");
  const int64_t missing = WarnOfUnmatched(references, hypotheses,
                                          "references have no hypothesis, and count as deleted");
  Require(missing < std::ssize(references),
          "{} and {} have no key in common, expected lines of a key, a space and text",
          reference_file, hypothesis_file);

  std::string report;
  ErrorRate rate(characters);
  const int64_t total = std::ssize(references);
  for (int64_t index = 0; index < total; ++index) {
    const KeyedLine& reference = references[index];
    const KeyedLine* hypothesis = FindLine(hypotheses, reference.key);
    const std::string_view heard = hypothesis != nullptr ? std::string_view(hypothesis->rest) : "";
    rate.Add(reference.rest, heard);
    // Evenly spread over the keys, not chosen by how well they went.
    if (index * examples % total < examples)
      report += fmt::format("{}\n  ref: {}\n  hyp: {}\n", reference.key, reference.rest, heard);
  }
  return report + rate.Line() + "\n";
}

}  // namespace linnet
