// Small corpora, and their listings as text.
#pragma once

#include "linnet/base/text.h"
#include "linnet/data/data-listing.h"
#include "support/scratch.h"
#include "support/testing.h"

namespace linnet::test {

inline constexpr int kCorpusRate = 8000;

/// Each of the files, which spaces separate, gets a second of silence.
inline void WriteRecordings(const std::string& files) {
  const std::string bytes = WavBytes(std::vector<float>(kCorpusRate), kCorpusRate);
  for (const std::string& file : Split(files)) WriteFile(file, bytes);
}

/// Throws if the corpus has problems.
inline DataListing ListingOf(const std::string& source, const ListingOptions& options = {}) {
  DataProblems problems;
  DataListing listing(source, options, problems);
  problems.Report(/*warns=*/false);
  return listing;
}

/// "key=transcript;" for each utterance, or "key=start-end:label;" for each span.
inline std::string TargetsIn(const DataListing& listing) {
  std::string text;
  for (const KeyedLine& line : listing.labels) text += fmt::format("{}={};", line.key, line.rest);
  for (const auto& [key, track] : listing.tracks) {
    for (const Span& span : track)
      text += fmt::format("{}={}-{}:{};", key, span.start, span.end, span.label);
  }
  return text;
}

inline std::string TargetsIn(const std::string& source, const ListingOptions& options = {}) {
  return TargetsIn(ListingOf(source, options));
}

/// "key=start-end;" for each clip.
inline std::string ClipsIn(const DataListing& listing) {
  std::string text;
  for (const AudioClip& clip : listing.clips)
    text += fmt::format("{}={}-{};", clip.key, clip.start, clip.end);
  return text;
}

using Speakers = std::map<std::string, std::string>;

}  // namespace linnet::test
