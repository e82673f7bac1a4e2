// What transformers puts after a wav2vec 2.0 or HuBERT encoder, other than CTC's output layer.
#pragma once

#include <optional>

#include "linnet/interop/hub/folder.h"
#include "linnet/interop/nnet-builder.h"
#include "linnet/model/model.h"

namespace linnet {

enum class Wav2Vec2Head : uint8_t { kUtteranceClasses, kFrameClasses, kXVector };

/// By the class that saved the folder. Nothing for CTC, a bare encoder or an unknown class.
std::optional<Wav2Vec2Head> Wav2Vec2HeadOf(const JsonFile& config);

/// The encoder with its head, and with the names of any classes. A classifier ends in its logits,
/// and an x-vector network in its embedding.
Model AddWav2Vec2Head(Wav2Vec2Head head, const JsonFile& config, FolderWeights& weights,
                      NnetBuilder encoder);

}  // namespace linnet
