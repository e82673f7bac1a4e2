#pragma once

#include "linnet/data/data-listing.h"
#include "linnet/feat/frontend.h"
#include "linnet/model/symbols.h"

namespace linnet {

struct ReadingOptions {
  const Frontend* frontend;  // Null for feats.scp.
  int channel;
  int stack_frames;
  const Symbols& symbols;
  double padding = 0;  // Seconds of silence at each end of an utterance.
  bool keeps_samples = false;
};

/// A folder's usable utterances, sorted by key.
struct DataFolder {
  DataFolder(const DataListing& listing, const ReadingOptions& options, UtteranceStore& store,
             DataProblems& problems);

  std::vector<Utterance> utterances;
  std::set<int> rates;  // Of the recordings.
  /// The greatest frame class, and an utterance that has it.
  std::pair<int, std::string> greatest_class = {-1, ""};
  // To tell other data by. The inputs' is of the samples, so another machine finds the same.
  uint64_t keys_digest = 0;
  uint64_t inputs_digest = 0;
  uint64_t targets_digest = 0;
};

}  // namespace linnet
