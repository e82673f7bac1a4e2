#pragma once

#include <string>

#include "linnet/train/kaldi/priors.h"

namespace linnet {

/// nnet-forward: a table of features or audio to a table of the network's outputs.
struct ForwardJob {
  std::string feature_transform;
  bool no_softmax = false;
  bool apply_log = false;
  bool per_utterance = false;
  PriorOptions priors;

  void Register(Options& options);
  void Run(const std::string& model, const std::string& rspecifier,
           const std::string& wspecifier) const;
};

}  // namespace linnet
