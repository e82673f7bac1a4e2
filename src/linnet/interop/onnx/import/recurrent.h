#pragma once

#include "linnet/interop/onnx/import/graph-node.h"
#include "linnet/interop/onnx/import/network-draft.h"

namespace linnet {

inline bool IsRecurrent(const std::string& type) {
  return type == "RNN" || type == "GRU" || type == "LSTM";
}

/// An RNN, GRU or LSTM node.
class RecurrentNode {
 public:
  /// Throws for settings that no component has.
  explicit RecurrentNode(const GraphNode& node);

  int Directions() const { return directions_; }
  /// The outputs, the last output and the last cell state, from ONNX's equations.
  std::vector<Tensor> Evaluate() const;
  /// Without its input.
  DraftLayer ToLayer() const;

 private:
  /// One frame of one direction.
  void Step(int direction, const Tensor& x, Tensor& output, Tensor& state) const;

  const GraphNode& node_;
  int directions_;
  bool relu_;
  int64_t units_;
  Tensor biases_;  // For each direction, the input's and then the recurrent ones.
};

}  // namespace linnet
