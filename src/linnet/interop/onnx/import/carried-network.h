// Release 0.2 put a whole copy of the network, in base64, into the metadata of the graphs that its
// importer could not follow.
#pragma once

#include <onnx/onnx_pb.h>

#include <filesystem>

#include "linnet/nnet/nnet.h"

namespace linnet {

inline constexpr std::string_view kCarriedNetworkKey = "linnet.network";

/// Throws, naming the component, if the graph lacks one of the copy's weights or clipping limits.
/// Such a file has no checksums, so only a comparison of outputs can show other edits.
Nnet ReadCarriedNetwork(const std::string& text, const onnx::GraphProto& graph,
                        const std::filesystem::path& folder);

}  // namespace linnet
