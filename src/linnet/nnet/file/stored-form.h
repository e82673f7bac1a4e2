// Networks as Kaldi stores them, in text or binary.
#pragma once

#include <memory>

#include "linnet/io/reader.h"
#include "linnet/io/writer.h"
#include "linnet/nnet/nnet.h"

namespace linnet {

/// How deep networks may lie inside each other.
inline constexpr int kDeepestNesting = 32;
/// Errors name the enclosing components only this far in, or the list would bury the cause.
inline constexpr int kDeepestContext = 3;

// These read to the CPU.
std::unique_ptr<Component> ReadComponent(Reader& reader);
/// For inference on a CPU, layers are packed as they come, so that all the floats are never in
/// memory at once.
Nnet ReadNnet(Reader& reader, std::optional<Device> for_inference_on = {});

/// Throws if a parameter is not finite.
/// A binary writer can store the large matrices in int8 or fp16.
void WriteNnet(Writer& writer, const Nnet& nnet, Precision precision = Precision::kFp32);
/// `needs_more_bits` is called for each matrix that would be in int8, in order, and can put it in
/// fp16. Only a network that `takes_features` may keep its first product in floats.
void WriteNnet(Writer& writer, const Nnet& nnet, Precision precision, bool takes_features,
               FunctionRef<bool()> needs_more_bits);

}  // namespace linnet
