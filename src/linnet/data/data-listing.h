#pragma once

#include <optional>

#include "linnet/data/data-problems.h"
#include "linnet/data/utterance-store.h"
#include "linnet/io/keyed-lines.h"

namespace linnet {

/// What a data folder lists. It is Kaldi's, or a plain one: audio with a .txt beside each file, or
/// in a subfolder for each label. Lines are sorted by key, and no key comes twice.
struct DataListing {
  /// Without `wanted`, the targets are the first there are of targets.ark, utt2label and text.
  DataListing(const std::string& folder, std::optional<Targets> wanted, DataProblems& problems);

  std::string PathOf(std::string_view file) const;
  bool Has(std::string_view file) const;
  std::vector<KeyedLine> Read(std::string_view file, DataProblems& problems) const;
  /// Of the first recording that can be read.
  std::optional<int> SampleRate() const;

  std::string folder;
  Targets targets = Targets::kTranscripts;
  std::string targets_name;       // For messages.
  std::vector<KeyedLine> audio;   // Empty without wav.scp.
  std::vector<KeyedLine> labels;  // Transcripts or labels; frame classes stay in their table.

 private:
  void ListPlainFolder(std::optional<Targets> wanted, DataProblems& problems);
};

}  // namespace linnet
