#pragma once

#include <onnx/onnx_pb.h>

#include <filesystem>

#include "linnet/base/function-ref.h"
#include "linnet/matrix/ops/windows.h"
#include "linnet/tensor/tensor.h"

namespace linnet {

/// The example has too few frames to show what a node does. The import tries a longer one.
struct ExampleTooShort : Error {
  using Error::Error;
};

/// The values that are computed for the example are over a limit.
struct ExampleTooLarge : Error {
  using Error::Error;
};

/// What the example takes for time is something else, such as the batch.
struct NotTheTimeAxis : Error {
  using Error::Error;
};

/// Linnet lacks the operation, so no flag can help.
struct UnknownOperation : Error {
  UnknownOperation() : Error("Linnet has no component for this operation") {}
  explicit UnknownOperation(const std::string& message) : Error("{}", message) {}
};

/// Negative sizes cut.
struct Padding {
  int64_t before = 0;
  int64_t after = 0;
};

/// A node of an ONNX graph that is being read, with the values of its inputs.
struct GraphNode {
  const onnx::NodeProto& proto;
  int64_t opset;
  std::vector<Tensor> inputs;
  bool has_fixed_weights = false;  // They come from a formula, and are not to be trained.

  const std::string& Type() const { return proto.op_type(); }
  /// With its domain in front, unless that is ONNX's own: "com.microsoft.FusedConv".
  std::string QualifiedType() const;
  /// "node 'name' (Type)".
  std::string Label() const;
  /// The module of PyTorch's that it came from, as in encoder.layers.0.fc1, if the graph shows it.
  std::string Module() const;
  /// Undefined if it is left out.
  Tensor Optional(size_t index) const { return index < inputs.size() ? inputs[index] : Tensor(); }
  Tensor Required(size_t index) const;

  /// Null if absent.
  const onnx::AttributeProto* Attribute(std::string_view name) const;
  int64_t Int(std::string_view name, int64_t absent) const;
  double Float(std::string_view name, double absent) const;
  std::string Text(std::string_view name, std::string_view absent) const;
  /// Checked, and counted from the front.
  int Axis(int64_t absent, int rank) const;
  /// A list that is an attribute in older versions, and an input in newer ones.
  Sizes Ints(std::string_view name, size_t input = SIZE_MAX) const;
  /// The same for a number.
  double Number(std::string_view name, size_t input, double absent) const;
  /// Those that a reduction works on, in order.
  std::vector<int> ReducedAxes() const;
  /// A convolution's or a pooling's windows along each of the input's axes from the third on.
  std::vector<WindowAxis> Windows() const;
};

inline bool IsStandardDomain(const std::string& domain) {
  return domain.empty() || domain == "ai.onnx";
}

/// On the CPU. A tensor that is stored apart must lie in `folder`.
Tensor ReadOnnxTensor(const onnx::TensorProto& proto, const std::filesystem::path& folder);
DType OnnxType(int64_t code);

/// With the nodes in its branches and loops.
void ForEachNode(const onnx::GraphProto& graph, FunctionRef<void(const onnx::NodeProto&)> visit);

/// A few bytes of a graph can ask for a value of any size, so there is a limit. While one of these
/// exists, its thread's limit is raised to suit a graph with this many weights.
class ValueLimit {
 public:
  explicit ValueLimit(int64_t weights);
  ValueLimit(const ValueLimit&) = delete;
  ValueLimit& operator=(const ValueLimit&) = delete;
  ~ValueLimit();

  /// The most elements that one value may have.
  static int64_t Current();

 private:
  int64_t earlier_;
};

/// Throws ExampleTooLarge if a tensor of this shape is over that limit.
Sizes Bounded(Sizes shape);

/// A matrix with a row for each place along the axis. The other axes keep their order.
Tensor RowsAlong(Tensor values, int axis);

/// Counted from the front, in their order.
std::vector<int> CheckedAxes(const Sizes& listed, size_t rank);

}  // namespace linnet
