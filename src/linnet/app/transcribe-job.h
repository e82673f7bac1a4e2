#pragma once

#include <span>
#include <string>

#include "linnet/base/options.h"
#include "linnet/decode/beam-search.h"

namespace linnet {

/// nnet-transcribe: the words in audio files, tables of audio, and samples on "-".
struct TranscribeJob {
  int raw_rate = 0;
  int channel = -1;
  std::string format = "text";
  std::string words;
  std::string lm;
  BeamOptions beam;
  std::string keywords;
  float threshold = 0.5F;

  void Register(Options& options);
  void Run(const std::string& model_file, std::span<const std::string> sources) const;
};

}  // namespace linnet
