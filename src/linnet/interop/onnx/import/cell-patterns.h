// Exporters write PyTorch's LSTMCell and GRUCell, and their like, out gate by gate.
#pragma once

#include <onnx/onnx_pb.h>

#include <optional>

namespace linnet {

/// The model with an LSTM or GRU node of one step for each such cell, or nothing if it has none.
std::optional<onnx::ModelProto> JoinCells(const onnx::ModelProto& model);

}  // namespace linnet
