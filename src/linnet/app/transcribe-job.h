#pragma once

#include <span>
#include <string>

namespace linnet {

/// nnet-transcribe: prints "key text" for audio files, tables of audio, and raw samples on "-".
/// A `raw_rate` of 0 means the model's.
void Transcribe(const std::string& model_file, std::span<const std::string> sources, int raw_rate);

}  // namespace linnet
