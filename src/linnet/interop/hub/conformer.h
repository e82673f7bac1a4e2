// What NVIDIA's Parakeet and Nemotron share: a FastConformer (Rekesh et al., 2023), its front end
// and its word pieces.
#pragma once

#include "linnet/interop/hub/folder.h"
#include "linnet/interop/nnet-builder.h"
#include "linnet/model/model.h"

namespace linnet {

/// `config` is the encoder's. With a `chunk_size` above 0 it is the kind that streams (Noroozi et
/// al., 2024): its convolutions are causal, and it attends in chunks of that many rows.
NnetBuilder ReadConformer(const JsonFile& config, FolderWeights& weights, int bands,
                          int chunk_size);

/// Unless the model `streams`, its features are normalised over the utterance.
FrontendOptions ReadConformerFrontend(const std::filesystem::path& folder, bool streams);

/// The first `size` tokens of tokenizer.json.
Symbols ReadConformerPieces(const std::filesystem::path& folder, int size, int blank);

}  // namespace linnet
