// The readers of each layout of a corpus, for DataListing.
#pragma once

#include <filesystem>

#include "linnet/data/data-listing.h"

namespace linnet {

/// An utterance, as the layouts other than Kaldi's list it.
struct Item {
  std::string key;
  std::string path;
  std::string position;
  double start = 0;
  double end = -1;
  std::optional<KeyedLine> label;  // Or transcript.
  std::optional<std::vector<Span>> track;
  std::string speaker;
  std::string split;  // train, valid, test or nothing.
  bool end_is_limit = false;
};

struct ItemList {
  std::string layout;
  Targets targets = Targets::kTranscripts;
  std::string targets_name;
  std::vector<Item> items;
  std::vector<KeyedLine> unpaired;  // Transcripts that belong to no audio.
};

/// Fills in the listing from wav.scp or feats.scp, and the files beside it.
void ListKaldiFolder(const ListingOptions& options, DataListing& listing, DataProblems& problems);
/// Any other folder.
ItemList ListFolder(const std::filesystem::path& folder, const ListingOptions& options,
                    DataProblems& problems);
/// A table of audio files in CSV, TSV or JSON lines. Keys are the files' paths within `root`.
ItemList ListManifest(const std::filesystem::path& file, const std::filesystem::path& root,
                      const ListingOptions& options, DataProblems& problems);

/// An absolute path to the same file, without "." and "..".
std::filesystem::path NormalPath(const std::filesystem::path& path);
/// The path within `root`, without its extension, as one word.
std::string KeyOfPath(const std::filesystem::path& file, const std::filesystem::path& root);

}  // namespace linnet
