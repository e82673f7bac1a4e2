#pragma once

#include <onnx/onnx_pb.h>

#include <filesystem>

#include "linnet/interop/onnx/onnx.h"

namespace linnet {

/// Imports a graph by following its nodes. Tensors that are stored apart lie in `folder`.
ImportedGraph TraceGraph(const onnx::ModelProto& proto, const std::filesystem::path& folder,
                         const OnnxHints& hints);

}  // namespace linnet
