#pragma once

#include <filesystem>

#include "linnet/model/model.h"

namespace linnet {

/// A folder of wav2vec 2.0 or HuBERT, as Hugging Face's transformers saves it, with or without its
/// CTC layer. Throws for any tensor, or setting of the architecture, that it does not use.
Model ImportHuggingFace(const std::filesystem::path& folder);

}  // namespace linnet
