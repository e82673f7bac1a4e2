#pragma once

#include "linnet/data/data-listing.h"
#include "linnet/report/score-sheet.h"

namespace linnet {

/// A corpus, an RTTM file, or lines of a key and its text.
DataListing ReadReference(const std::string& source, const ListingOptions& options);

/// nnet-score: the errors of transcripts, classes, keywords or segments.
struct ScoreJob {
  std::string units = "words";
  TextOptions text;
  std::string split = "auto";
  int examples = 0;
  int errors = 0;
  int confusions = 0;
  bool by_speaker = false;
  std::string utt2spk;
  bool classes = false;
  std::string keywords;
  float hours = 0;
  float false_alarms_per_hour = 1;
  std::string report;

  void Register(Options& options);
  void Run(const std::string& reference_source, const std::string& hypothesis_file) const;
};

// One for each kind of result.
void ScoreTranscripts(const ScoreJob& job, const DataListing& reference,
                      const std::string& hypothesis_file, ScoreSheet& sheet);
void ScoreKeywords(const ScoreJob& job, const DataListing& reference,
                   const std::string& hypothesis_file, ScoreSheet& sheet);
void ScoreSegments(const DataListing& reference, const std::string& hypothesis_file,
                   ScoreSheet& sheet);

}  // namespace linnet
