#pragma once

#include <string>
#include <vector>

#include "linnet/feat/frontend.h"
#include "linnet/nnet/symbols.h"
#include "linnet/train/utterance-batches.h"

namespace linnet {

/// A Kaldi data folder: wav.scp (with segments) or feats.scp, and text or targets.ark.
class DataFolder {
 public:
  static constexpr std::string_view kAudio = "wav.scp";
  static constexpr std::string_view kSegments = "segments";
  static constexpr std::string_view kFeatures = "feats.scp";
  static constexpr std::string_view kText = "text";
  static constexpr std::string_view kTargets = "targets.ark";

  /// Throws unless the folder has inputs and targets.
  explicit DataFolder(std::string path);

  bool Has(std::string_view file) const;
  std::string PathOf(std::string_view file) const;

  int FirstSampleRate() const;
  /// Sorted by key and without labels: from the audio, or with no front end from feats.scp.
  std::vector<Utterance> ReadInputs(const Frontend* frontend) const;

  // These two give the utterances their labels, and drop with a warning those that cannot be used.
  void AddTranscripts(const Symbols& symbols, int stack_frames,
                      std::vector<Utterance>& utterances) const;
  void AddFrameTargets(int stack_frames, std::vector<Utterance>& utterances) const;

 private:
  std::vector<Utterance> ReadAudio(const Frontend& frontend) const;
  std::vector<Utterance> ReadFeatures() const;

  std::string path_;
};

}  // namespace linnet
