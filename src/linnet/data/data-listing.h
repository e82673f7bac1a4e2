#pragma once

#include <map>
#include <optional>
#include <set>

#include "linnet/base/options.h"
#include "linnet/data/data-problems.h"
#include "linnet/data/utterance-store.h"
#include "linnet/io/keyed-lines.h"

namespace linnet {

/// What is done to transcripts besides NormalizeText, alike in training and scoring.
struct TextOptions {
  std::string letter_case = "keep";
  bool drop_punctuation = false;

  void Register(Options& options);
  std::string Apply(std::string_view text) const;
};

/// A stretch of time with a label, in seconds.
struct Span {
  double start;
  double end;
  std::string label;
};

/// An utterance's place in a recording.
struct AudioClip {
  std::string key;
  std::string position;
  size_t recording = 0;
  double start = 0;
  double end = -1;            // To the end of the recording.
  int channel = -1;           // The one that the program is told.
  bool end_is_limit = false;  // Whether the recording may end long before `end`.
};

struct ListingOptions {
  /// Without it, the kind of targets is found from the data.
  std::optional<Targets> wanted;
  bool needs_targets = true;
  /// Of a corpus that has splits: train, valid, test or all. auto is test if it has one, or else
  /// all.
  std::string split = "all";
  TextOptions text;
  /// The label that every span gets, if any.
  std::string single_class;
};

/// What a corpus lists, in any of the layouts of docs/data.md. Its lists are sorted by key, and no
/// key comes twice.
struct DataListing {
  DataListing(const std::string& source, const ListingOptions& options, DataProblems& problems);
  DataListing() = default;
  /// Whether the name is a folder's or a manifest's.
  static bool IsCorpus(const std::string& source);

  std::string PathOf(std::string_view file) const;
  bool Has(std::string_view file) const;
  std::vector<KeyedLine> Read(std::string_view file, DataProblems& problems) const;
  /// Of the first recording that can be read.
  std::optional<int> SampleRate() const;
  /// The layout and the split, for the log.
  std::string Description() const;

  std::string folder;
  std::string layout;
  std::set<std::string> splits;  // That the corpus has.
  std::string split;             // That was taken, if any.
  Targets targets = Targets::kTranscripts;
  std::string targets_name;      // For messages.
  std::vector<KeyedLine> audio;  // Empty where there are only features.
  std::vector<AudioClip> clips;
  std::vector<KeyedLine> labels;  // Transcripts or labels. Frame classes stay in their table,
  std::map<std::string, std::vector<Span>> tracks;  // unless they are spans of the clips.
  std::map<std::string, std::string> speakers;
};

}  // namespace linnet
