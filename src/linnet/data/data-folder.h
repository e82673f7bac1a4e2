#pragma once

#include <functional>

#include "linnet/data/data-listing.h"
#include "linnet/feat/frontend.h"
#include "linnet/model/symbols.h"

namespace linnet {

/// What a model with a decoder takes in place of symbols.
struct TokenTargets {
  std::function<std::vector<int>(std::string_view transcript)> encode;
  int most_tokens;
  int window_frames;
};

struct ReadingOptions {
  const Frontend* frontend;  // Null for feats.scp.
  int channel;
  int stack_frames;
  const Symbols& symbols;
  double padding = 0;  // Seconds of silence at each end of an utterance.
  bool keeps_samples = false;
  const TokenTargets* tokens = nullptr;
};

/// A folder's usable utterances, sorted by key.
struct DataFolder {
  DataFolder(const DataListing& listing, const ReadingOptions& options, UtteranceStore& store,
             DataProblems& problems);

  std::vector<Utterance> utterances;
  double seconds = 0;   // Of their audio.
  std::set<int> rates;  // Of the recordings.
  /// The greatest frame class, and an utterance that has it.
  std::pair<int, std::string> greatest_class = {-1, ""};
  // To tell other data by. The inputs' is of the samples, so another machine finds the same.
  uint64_t keys_digest = 0;
  uint64_t inputs_digest = 0;
  uint64_t targets_digest = 0;
};

}  // namespace linnet
