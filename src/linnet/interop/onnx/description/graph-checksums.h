// Checksums of all that decides what a graph computes, apart from its weights. A comparison on
// noise cannot see every edit, such as a new limit that noise never reaches. These can.
//
// They are part of the stored format: computing them differently needs a new version of the
// description. They ignore the names of nodes, declared shapes, and how tensors are encoded.
#pragma once

#include <onnx/onnx_pb.h>

#include <filesystem>

#include "linnet/interop/onnx/description/weight-runs.h"

namespace linnet {

struct GraphChecksums {
  /// Tensors that are stored apart lie in `folder`.
  static GraphChecksums Of(const onnx::ModelProto& model, const std::filesystem::path& folder,
                           const WeightMasks& weights);

  /// These are the checksums of `graph`. Throws, naming the first node that the export lacked.
  void RequireUnchanged(const GraphChecksums& exported, const onnx::GraphProto& graph) const;

  uint32_t interface = 0;  // The opset, and the names of the inputs and outputs.
  /// Of each node: its operation, attributes and connections, and the constants that it reads.
  std::vector<uint32_t> nodes;
};

}  // namespace linnet
