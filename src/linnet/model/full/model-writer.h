// Writing models. In int8, the matrices that are measured to need more bits get them.
#pragma once

#include <optional>

#include "linnet/audio/audio.h"
#include "linnet/model/model.h"

namespace linnet {

struct QuantizationReport {
  int matrices = 0;  // Those that could be in int8.
  int in_fp16 = 0;
  /// The RMS error of the outputs, as a share of their RMS, at the loudness where that is largest.
  /// Classes count by their log-probabilities, and Whisper's encoder by its median frame. There is
  /// none if the model gave nothing to compare.
  std::optional<double> difference;
};

/// Measures on `audio`, as it is and made quieter. Without that, it uses a synthetic voice.
QuantizationReport WriteInt8Model(const Model& model, Output& output,
                                  const std::optional<Audio>& audio = {});

// In these, each matrix has the precision of the file that it was read from.

/// In binary.
void WriteInStoredPrecisions(const Model& model, Output& output);
/// A line for each component, and the tensors in a .safetensors file of the same stem.
void WriteTextAndWeights(const Model& model, std::string_view text_path);

}  // namespace linnet
