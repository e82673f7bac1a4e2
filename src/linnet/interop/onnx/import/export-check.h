#pragma once

#include "linnet/interop/onnx/import/graph-walker.h"
#include "linnet/nnet/nnet.h"

namespace linnet {

/// Compares a network with a graph that has the inputs and outputs of ExportOnnx, on noise of two
/// lengths. A streaming graph takes the second in chunks. Returns the largest difference, and
/// throws if that is more than rounding explains.
double CheckAgainstExport(const Nnet& nnet, const onnx::ModelProto& model,
                          const std::filesystem::path& folder);

}  // namespace linnet
