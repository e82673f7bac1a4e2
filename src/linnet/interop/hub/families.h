// The importers of Hugging Face's families of models. `config` is the folder's config.json.
#pragma once

#include "linnet/interop/hub/folder.h"
#include "linnet/model/model.h"

namespace linnet {

enum class TransducerFamily : uint8_t { kParakeet, kParakeetTdt, kNemotron };

Model ImportParakeet(const std::filesystem::path& folder, const JsonFile& config);
Model ImportTransducer(const std::filesystem::path& folder, const JsonFile& config,
                       TransducerFamily family);
Model ImportWav2Vec2(const std::filesystem::path& folder, const JsonFile& config);
Model ImportWhisper(const std::filesystem::path& folder, const JsonFile& config);

/// Of WhisperFeatureExtractor's settings.
struct WhisperFeatures {
  FrontendOptions ToFrontend() const;

  int bands = 80;
  int rate = 16000;
  int fft_size = 400;
  int hop = 160;
  int seconds = 30;
};

}  // namespace linnet
