#include "linnet/app/score/score-job.h"

#include "linnet/app/arguments.h"
#include "linnet/base/log.h"
#include "linnet/base/text.h"
#include "linnet/data/label-tracks.h"
#include "linnet/io/output.h"

namespace linnet {

DataListing ReadReference(const std::string& source, const ListingOptions& options) {
  DataListing listing;
  if (DataListing::IsCorpus(source)) {
    DataProblems problems;
    listing = DataListing(source, options, problems);
    problems.Report(/*warns=*/true);
    Require(listing.targets != Targets::kFrameClasses || !listing.tracks.empty(),
            "{}: nnet-score cannot score against {}", source, listing.targets_name);
    if (!listing.split.empty()) LINNET_LOG("Reading {}", listing.Description());
    return listing;
  }
  listing.folder = source;
  if (ToLower(source).ends_with(".rttm")) {
    ReadRttm(source, listing.tracks);
    Require(!listing.tracks.empty(),
            "{}: found no SPEAKER line, expected some speech to score against", source);
  } else {
    listing.labels = ReadKeyedLines(TextTableFile(source));
  }
  return listing;
}

void ScoreJob::Register(Options& options) {
  options.AddChoice("units", &units, {"words", "characters"},
                    "Count word errors (WER) or character errors (CER), spaces too");
  text.Register(options);
  options.AddChoice("split", &split, {"auto", "train", "valid", "test", "all"},
                    "Part of a corpus that has splits; auto is test if it has one");
  options.Add("examples", &examples,
              "Print this many pairs of reference and hypothesis, evenly spread",
              Options::kNotNegative);
  options.Add("errors", &errors, "Print this many of the worst utterances, aligned",
              Options::kNotNegative);
  options.Add("confusions", &confusions, "Print this many of the commonest errors",
              Options::kNotNegative);
  options.Add("by-speaker", &by_speaker, "Print each speaker's error rate");
  options.Add(
      "utt2spk", &utt2spk,
      "Each utterance's speaker, where the reference does not say; it implies --by-speaker");
  options.Add("classes", &classes,
              "Each text is one label: print the confusion matrix, as for a corpus of labels");
  options.Add("keywords", &keywords, "Score the detections of these keywords, separated by commas");
  options.Add("hours", &hours, "Length of the audio for keywords; 0 measures the reference corpus",
              Options::kNotNegative);
  options.Add("false-alarms-per-hour", &false_alarms_per_hour,
              "The rate to find each keyword's threshold for", Options::kNotNegative);
  options.Add("report", &report, "HTML file to write the results to, with curves");
}

void ScoreJob::Run(const std::string& reference_source, const std::string& hypothesis_file) const {
  for (const std::string& input : {reference_source, hypothesis_file, utt2spk})
    RefuseReplacing(TextTableFile(input), report);
  const DataListing reference = ReadReference(reference_source, {.split = split});
  RefuseReplacing(reference.targets_name, report);
  ScoreSheet sheet;
  if (!keywords.empty()) {
    ScoreKeywords(*this, reference, hypothesis_file, sheet);
  } else if (!reference.tracks.empty()) {
    ScoreSegments(reference, hypothesis_file, sheet);
  } else {
    ScoreTranscripts(*this, reference, hypothesis_file, sheet);
  }
  if (!report.empty()) {
    Output page(report);
    page.Write(sheet.Page(fmt::format("{} against {}", hypothesis_file, reference_source)));
    page.Close();
  }
  PrintToStandardOutput(sheet.Text());
}

}  // namespace linnet
