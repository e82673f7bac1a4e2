#include <algorithm>

#include "linnet/app/score/score-job.h"
#include "linnet/base/log.h"
#include "linnet/base/text.h"
#include "linnet/score/error-rate.h"

namespace linnet {
namespace {

struct Pair {
  std::string key;
  std::string wanted;
  std::string heard;
};

using Columns = std::vector<std::pair<std::string, std::string>>;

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

std::vector<Pair> PairUp(const ScoreJob& job, const DataListing& reference,
                         const std::string& hypothesis_file) {
  const std::vector<KeyedLine> hypotheses = ReadKeyedLines(TextTableFile(hypothesis_file));
  WarnOfUnmatched(hypotheses, reference.labels, "hypotheses have no reference, and are ignored");
  const int64_t missing = WarnOfUnmatched(reference.labels, hypotheses,
                                          "references have no hypothesis, and count as deleted");
  Require(missing < std::ssize(reference.labels),
          "{} and {} have no key in common, expected lines of a key, a space and text, with the "
          "same keys in both",
          reference.folder, hypothesis_file);
  std::vector<Pair> pairs;
  for (const KeyedLine& line : reference.labels) {
    const KeyedLine* hypothesis = FindLine(hypotheses, line.key);
    pairs.push_back({line.key, job.text.Apply(line.rest),
                     hypothesis != nullptr ? job.text.Apply(hypothesis->rest) : ""});
  }
  return pairs;
}

/// A gap is an empty text.
Columns Aligned(const Pair& pair, const ErrorRate& rate) {
  std::vector<std::string> wanted = rate.Units(pair.wanted);
  std::vector<std::string> heard = rate.Units(pair.heard);
  for (auto* units : {&wanted, &heard}) std::ranges::replace(*units, " ", "_");
  Columns columns;
  auto next_wanted = wanted.begin();
  auto next_heard = heard.begin();
  const auto [wanted_ids, heard_ids] = Numbered(wanted, heard);
  for (const EditStep step : AlignEdits(wanted_ids, heard_ids))
    columns.emplace_back(step != EditStep::kInsertion ? *next_wanted++ : "",
                         step != EditStep::kDeletion ? *next_heard++ : "");
  return columns;
}

void ShowErrors(const ScoreJob& job, const std::vector<Pair>& pairs, const ErrorRate& rate,
                ScoreSheet& sheet) {
  std::multimap<int, const Pair*, std::greater<>> by_errors;
  std::map<Columns::value_type, int> counts;
  for (const Pair& pair : pairs) {
    int errors = 0;
    for (const auto& column : Aligned(pair, rate)) {
      if (column.first == column.second) continue;
      ++errors;
      ++counts[column];
    }
    if (errors > 0) by_errors.emplace(errors, &pair);
  }
  for (int shown = 0; const auto& [errors, pair] : by_errors) {
    if (shown++ < job.errors) sheet.AddAlignment(pair->key, Aligned(*pair, rate));
  }
  if (job.confusions == 0) return;
  std::vector<std::pair<Columns::value_type, int>> commonest(counts.begin(), counts.end());
  std::ranges::stable_sort(commonest, std::greater(),
                           [](const auto& entry) { return entry.second; });
  commonest.resize(std::min<size_t>(commonest.size(), job.confusions));
  std::vector<ScoreSheet::Row> rows = {{"count", "said", "heard"}};
  for (const auto& [units, count] : commonest)
    rows.push_back({std::to_string(count), units.first.empty() ? "*" : units.first,
                    units.second.empty() ? "*" : units.second});
  sheet.AddTable("The commonest errors", rows);
}

void ShowSpeakers(const ScoreJob& job, std::map<std::string, std::string> speakers,
                  const std::vector<Pair>& pairs, ScoreSheet& sheet) {
  if (!job.utt2spk.empty()) {
    for (const KeyedLine& line : ReadKeyedLines(TextTableFile(job.utt2spk)))
      speakers[line.key] = line.rest;
  }
  std::map<std::string, ErrorRate> rates;
  for (const Pair& pair : pairs) {
    Require(speakers.contains(pair.key), "found no speaker of '{}'; --utt2spk gives them",
            pair.key);
    rates.try_emplace(speakers[pair.key], job.units == "characters")
        .first->second.Add(pair.wanted, pair.heard);
  }
  std::vector<ScoreSheet::Row> rows = {{"speaker", "errors"}};
  // Without the %WER, which scripts look for.
  for (const auto& [speaker, rate] : rates)
    rows.push_back({speaker, rate.Line().substr(rate.Line().find(' ') + 1)});
  sheet.AddTable("Errors by speaker, in per cent", rows);
}

void ShowConfusionMatrix(const std::vector<Pair>& pairs, ScoreSheet& sheet) {
  constexpr size_t kMostClasses = 200;
  std::set<std::string> classes;
  std::map<std::string, std::map<std::string, int>> counts;
  for (const Pair& pair : pairs) {
    const std::string heard = pair.heard.empty() ? "*" : pair.heard;
    classes.insert({pair.wanted, heard});
    ++counts[pair.wanted][heard];
  }
  if (classes.size() > kMostClasses) {
    LINNET_WARN("{} classes are too many for a matrix; --confusions lists the commonest errors",
                classes.size());
    return;
  }
  std::vector<ScoreSheet::Row> rows = {{""}};
  rows[0].insert(rows[0].end(), classes.begin(), classes.end());
  for (auto& [wanted, heard] : counts) {
    ScoreSheet::Row& row = rows.emplace_back(1, wanted);
    for (const std::string& name : classes) row.push_back(std::to_string(heard[name]));
  }
  sheet.AddTable("Confusion matrix: each row is a true class, and each column what was heard",
                 rows);
}

}  // namespace

void ScoreTranscripts(const ScoreJob& job, const DataListing& reference,
                      const std::string& hypothesis_file, ScoreSheet& sheet) {
  const std::vector<Pair> pairs = PairUp(job, reference, hypothesis_file);
  ErrorRate rate(job.units == "characters");
  const int64_t total = std::ssize(pairs);
  for (int64_t index = 0; const Pair& pair : pairs) {
    rate.Add(pair.wanted, pair.heard);
    // Evenly spread over the keys, not chosen by how well they went.
    if (index++ * job.examples % total < job.examples)
      sheet.AddLine(fmt::format("{}\n  ref: {}\n  hyp: {}", pair.key, pair.wanted, pair.heard));
  }
  if (job.errors > 0 || job.confusions > 0) ShowErrors(job, pairs, rate, sheet);
  if (job.by_speaker || !job.utt2spk.empty()) ShowSpeakers(job, reference.speakers, pairs, sheet);
  if (job.classes || reference.targets == Targets::kUtteranceLabels)
    ShowConfusionMatrix(pairs, sheet);
  sheet.AddLine(rate.Line());
}

}  // namespace linnet
