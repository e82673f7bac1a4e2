#pragma once

#include "linnet/model/model.h"

namespace linnet {

/// What the folder of steps/nnet/train.sh does not record.
struct KaldiFeatureHints {
  std::string config;  // That the features were made with, such as conf/fbank.conf.
  std::string type = "auto";
};

/// Whether the folder has one of Kaldi's models, of any kind.
bool IsKaldiSystem(const std::string& folder);

/// One hybrid model of all that steps/nnet/decode.sh takes from the folder. It runs no command.
Model ImportKaldiSystem(const std::string& path, const KaldiFeatureHints& hints);

}  // namespace linnet
