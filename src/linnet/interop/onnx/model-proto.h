// Between models and ONNX's messages, without files.
#pragma once

#include <onnx/onnx_pb.h>

#include <filesystem>
#include <optional>

#include "linnet/interop/onnx/onnx.h"

namespace linnet {

/// By following its nodes. External weights lie in `folder`.
ImportedGraph TraceProto(const onnx::ModelProto& proto, const std::filesystem::path& folder,
                         const OnnxHints& hints);

/// A graph that tracing cannot follow carries its network in its metadata. This gives that, if
/// exporting it again gives the very same graph.
std::optional<Nnet> CarriedNetwork(const onnx::ModelProto& proto);

}  // namespace linnet
