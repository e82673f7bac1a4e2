// Networks as ONNX graphs. This folder is a library of its own, and optional.
#pragma once

#include "linnet/nnet/model.h"

namespace linnet {

/// Throws, naming the node, unless the graph is a chain of operations that components have.
Nnet ImportOnnx(const std::string& path);

/// The graph takes `input` and gives `output`, both (frames, batch, features). If `streaming`, it
/// also takes each `state_N` and gives its `next_state_N`; the first chunk's are zeros.
void ExportOnnx(const Model& model, bool streaming, const std::string& path);

}  // namespace linnet
