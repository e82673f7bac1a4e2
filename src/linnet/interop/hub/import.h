#pragma once

#include <filesystem>

#include "linnet/model/model.h"

namespace linnet {

/// A folder as Hugging Face's transformers saves it: Whisper, Parakeet with CTC or a transducer,
/// Nemotron, or wav2vec 2.0 or HuBERT with or without a CTC layer. Throws for any tensor, or
/// setting of the architecture, that it does not use.
Model ImportHuggingFace(const std::filesystem::path& folder);

/// Writes a model that still has Whisper's architecture as such a folder, with its tokenizer. The
/// folder must be new or empty.
void ExportHuggingFace(const Model& model, const std::filesystem::path& folder);

}  // namespace linnet
