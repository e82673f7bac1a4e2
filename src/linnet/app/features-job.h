#pragma once

#include <string>

#include "linnet/feat/frontend.h"

namespace linnet {

/// wav-to-feats: a table of audio to a table of features.
class FeaturesJob {
 public:
  void Register(Options& options);
  /// `given` tells which of the registered options were set.
  void Run(const Options& given, const std::string& rspecifier, const std::string& wspecifier);

 private:
  void ChooseFrontend(const Options& given);
  std::vector<float> Samples(const Audio& audio) const;

  FrontendOptions frontend_;
  std::string model_;
  int channel_ = -1;
  float min_duration_ = 0;
  bool allow_downsample_ = false;
  bool allow_upsample_ = false;
  std::string vtln_map_;
  std::string utt2spk_;
  std::string write_utt2dur_;
  // Kaldi's configs may hold these.
  std::string output_format_ = "kaldi";
  bool debug_mel_ = false;
  int max_feature_vectors_ = -1;
};

}  // namespace linnet
