// Networks as Kaldi stores them, in text or binary.
#pragma once

#include <functional>
#include <memory>

#include "linnet/io/reader.h"
#include "linnet/io/writer.h"
#include "linnet/nnet/nnet.h"

namespace linnet {

/// How deep networks may lie inside each other.
inline constexpr int kDeepestNesting = 32;
/// Errors name the enclosing components only this far in, or the list would bury the cause.
inline constexpr int kDeepestContext = 3;

inline constexpr std::string_view kEndOfComponent = "<!EndOfComponent>";

// These read to the CPU.
std::unique_ptr<Component> ReadComponent(Reader& reader);
/// For inference on a CPU, layers are packed as they come, so that all the floats are never in
/// memory at once.
Nnet ReadNnet(Reader& reader, std::optional<Device> for_inference_on = {});

/// How a network's large matrices are stored. Only a binary writer, or one with a TensorSink, has
/// other precisions than fp32.
struct StoringOptions {
  /// With none, each matrix has that of the file which it was read from.
  std::optional<Precision> precision = Precision::kFp32;
  /// Only such a network may keep its first product in floats.
  bool takes_features = true;
  /// It is called for each matrix that would be in int8, in order, and can put it in fp16.
  std::function<bool()> needs_more_bits;
  /// Of the first component, for comments and the tensors' names.
  int first_number = 1;
};

/// Throws if a parameter is not finite.
void WriteNnet(Writer& writer, const Nnet& nnet, const StoringOptions& options = {});

}  // namespace linnet
