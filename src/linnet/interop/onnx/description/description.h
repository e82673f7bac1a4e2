// The network that an exported graph was made from, as JSON in the graph's metadata. It holds no
// weights, but says where they lie in the graph. docs/import-export.md gives the format.
#pragma once

#include <onnx/onnx_pb.h>

#include <filesystem>

#include "linnet/base/function-ref.h"
#include "linnet/interop/onnx/description/weight-runs.h"
#include "linnet/nnet/nnet.h"

namespace linnet {

inline constexpr std::string_view kDescriptionKey = "linnet.description";

/// Where a parameter lies in the graph. Empty if the graph has no use for it.
using WeightLocator = FunctionRef<WeightRuns(ConstMatrixView parameter)>;

/// `model` has the network's graph.
std::string WriteDescription(const Nnet& nnet, WeightLocator locate, const onnx::ModelProto& model);

/// The network, with the weights that the graph has now. Throws, naming the node, if anything else
/// in the graph has been changed. Tensors that are stored apart lie in `folder`.
Nnet ReadDescription(const std::string& text, const onnx::ModelProto& model,
                     const std::filesystem::path& folder);

}  // namespace linnet
