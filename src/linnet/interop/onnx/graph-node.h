#pragma once

#include <onnx/onnx_pb.h>

#include <filesystem>

#include "linnet/interop/nnet-builder.h"

namespace linnet {

/// A node of an ONNX graph that is being read, with the values of its inputs.
struct GraphNode {
  const onnx::NodeProto& proto;
  int64_t opset;
  std::vector<Tensor> inputs;

  const std::string& Type() const { return proto.op_type(); }
  /// Undefined if it is left out.
  Tensor Optional(size_t index) const { return index < inputs.size() ? inputs[index] : Tensor(); }
  Tensor Required(size_t index) const;

  /// Null if absent.
  const onnx::AttributeProto* Attribute(std::string_view name) const;
  int64_t Int(std::string_view name, int64_t absent) const;
  double Float(std::string_view name, double absent) const;
  /// Checked, and counted from the front.
  int Axis(int64_t absent, int rank) const;
  /// A list that is an attribute in older versions, and an input in newer ones.
  Sizes Ints(std::string_view name, size_t input) const;
};

/// On the CPU. A tensor that is stored apart must lie in `folder`.
Tensor ReadOnnxTensor(const onnx::TensorProto& proto, const std::filesystem::path& folder);
DType OnnxType(int64_t code);

/// Throws if a tensor of this shape is far larger than a network's wiring needs.
Sizes Bounded(Sizes shape);

/// Whether the operation only moves the elements of its first input, or for Concat of all.
bool OnlyMoves(const std::string& type);
/// Runs such an operation, or one that computes shapes and constants. Throws for any other.
std::vector<Tensor> Evaluate(const GraphNode& node);

/// Whether a Conv node is a plain product with each frame.
bool IsPointwiseConvolution(const GraphNode& node);
void AddConvolutionNode(const GraphNode& node, NnetBuilder& builder);

/// Adds the component for an RNN, GRU or LSTM node, and returns its number of directions.
int AddRecurrentNode(const GraphNode& node, NnetBuilder& builder);

}  // namespace linnet
