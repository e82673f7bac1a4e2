// The ONNX operations that exporters use to arrange values, run on tensors.
#include <algorithm>
#include <set>

#include "linnet/interop/onnx/graph-node.h"
#include "linnet/tensor/functions.h"
#include "linnet/tensor/tensor-impl.h"

namespace linnet {
namespace {

/// Counted from the front, in their order.
std::vector<int> Axes(const Sizes& listed, size_t rank) {
  std::vector<int> axes;
  for (const int64_t axis : listed)
    axes.push_back(
        CheckedAxis(static_cast<int>(std::clamp<int64_t>(axis, -kLargestDim, kLargestDim)),
                    static_cast<int>(rank)));
  return axes;
}

Tensor List(const Sizes& values) { return Tensor::Of(values, Device::Cpu()); }

Tensor Reshape(const GraphNode& node) {
  Sizes shape = node.Required(1).ToVector<int64_t>();
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    if (shape[axis] == 0 && node.Int("allowzero", 0) == 0)
      shape[axis] = node.Required(0).Size(axis);
  }
  return node.Required(0).Reshape(shape);
}

Tensor Flatten(const GraphNode& node) {
  const Tensor x = node.Required(0);
  const int axis = node.Int("axis", 1) == x.Rank() ? x.Rank() : node.Axis(1, x.Rank());
  return x.Reshape({CountElements({x.Shape().begin(), x.Shape().begin() + axis}), -1});
}

Tensor Transposed(const GraphNode& node) {
  const Tensor x = node.Required(0);
  std::vector<int> axes = Axes(node.Ints("perm", 1), x.Rank());
  for (int axis = x.Rank() - 1; node.Attribute("perm") == nullptr && axis >= 0; --axis)
    axes.push_back(axis);
  return x.Permute(axes);
}

Tensor Squeeze(const GraphNode& node) {
  Tensor x = node.Required(0);
  std::vector<int> axes = Axes(node.Ints("axes", 1), x.Rank());
  std::ranges::sort(axes, std::greater());
  for (const int axis : axes) x = x.Squeeze(axis);
  return axes.empty() ? x.Squeeze() : x;
}

Tensor Unsqueeze(const GraphNode& node) {
  Tensor x = node.Required(0);
  const Sizes listed = node.Ints("axes", 1);
  std::vector<int> axes = Axes(listed, x.Rank() + listed.size());
  std::ranges::sort(axes);
  for (const int axis : axes) x = x.Unsqueeze(axis);
  return x;
}

Tensor Slice(const GraphNode& node) {
  Tensor x = node.Required(0);
  const Sizes starts = node.Ints("starts", 1);
  const Sizes ends = node.Ints("ends", 2);
  std::vector<int> axes = Axes(node.Ints("axes", 3), x.Rank());
  Sizes steps = node.Ints("steps", 4);
  while (axes.size() < starts.size()) axes.push_back(static_cast<int>(axes.size()));
  steps.resize(starts.size(), 1);
  Require(ends.size() == starts.size() && std::ranges::count(steps, 0) == 0,
          "expected an end for each start, and no step of 0");
  for (size_t k = 0; k < starts.size(); ++k) {
    const int64_t size = x.Size(axes[k]);
    const int64_t step = std::clamp(steps[k], -size - 1, size + 1);
    const auto place = [&](int64_t at) {
      return std::clamp<int64_t>(at < 0 ? at + size : at, step > 0 ? 0 : -1,
                                 step > 0 ? size : size - 1);
    };
    Sizes indices;
    for (int64_t at = place(starts[k]); (place(ends[k]) - at) * step > 0; at += step)
      indices.push_back(at);
    x = x.IndexSelect(axes[k], indices);
  }
  return x;
}

Tensor Gather(const GraphNode& node) {
  const Tensor x = node.Required(0);
  const Tensor indices = node.Required(1);
  const int axis = node.Axis(0, x.Rank());
  Sizes shape = x.Shape();
  shape.insert(shape.erase(shape.begin() + axis), indices.Shape().begin(), indices.Shape().end());
  Bounded(shape);
  return x.IndexSelect(axis, indices.ToVector<int64_t>()).View(shape);
}

Tensor Concat(const GraphNode& node) {
  int64_t total = 0;
  for (size_t index = 0; index < node.inputs.size(); ++index)
    total += node.Required(index).NumElements();
  Bounded({total});
  return Cat(node.inputs, node.Axis(0, node.Required(0).Rank()));
}

std::vector<Tensor> Split(const GraphNode& node) {
  const Tensor x = node.Required(0);
  const int axis = node.Axis(0, x.Rank());
  const Sizes sizes = node.Ints("split", 1);
  if (sizes.empty()) return x.Chunk(node.proto.output_size(), axis);
  std::vector<Tensor> parts;
  for (int64_t first = 0; const int64_t size : sizes) {
    parts.push_back(x.Narrow(axis, first, size));
    first += size;
  }
  return parts;
}

Tensor Expand(const GraphNode& node) {
  return node.Required(0).Expand(
      Bounded(BroadcastShapes(node.Required(0).Shape(), node.Required(1).ToVector<int64_t>())));
}

Tensor ShapeOf(const GraphNode& node) {
  const Sizes& shape = node.inputs.at(0).Shape();
  const int64_t rank = std::ssize(shape);
  const auto place = [&](int64_t at) {
    return shape.begin() + std::clamp<int64_t>(at < 0 ? at + rank : at, 0, rank);
  };
  const auto first = place(node.Int("start", 0));
  return List({first, std::max(first, place(node.Int("end", rank)))});
}

Tensor Arithmetic(const GraphNode& node) {
  const Tensor a = node.Required(0);
  const Tensor b = node.Required(1);
  Bounded(BroadcastShapes(a.Shape(), b.Shape()));
  if (node.Type() == "Equal") return Eq(a, b);
  if (node.Type() == "Div") return (a.To(DType::kFloat64) / b).To(a.Type());
  return node.Type() == "Add" ? a + b : node.Type() == "Sub" ? a - b : a * b;
}

Tensor Choose(const GraphNode& node) {
  Bounded(BroadcastShapes(node.Required(0).Shape(),
                          BroadcastShapes(node.Required(1).Shape(), node.Required(2).Shape())));
  return Where(node.inputs[0], node.inputs[1], node.inputs[2]);
}

Tensor Same(const GraphNode& node) { return node.Required(0); }

using Operations = std::map<std::string, Tensor (*)(const GraphNode&)>;

const Operations& Moves() {
  static const Operations moves = {
      {"Identity", Same},       {"Dropout", Same},         {"Reshape", Reshape},
      {"Flatten", Flatten},     {"Transpose", Transposed}, {"Squeeze", Squeeze},
      {"Unsqueeze", Unsqueeze}, {"Slice", Slice},          {"Gather", Gather},
      {"Concat", Concat},       {"Expand", Expand}};
  return moves;
}

}  // namespace

bool OnlyMoves(const std::string& type) { return Moves().contains(type) || type == "Split"; }

std::vector<Tensor> Evaluate(const GraphNode& node) {
  static const Operations others = {{"Shape", ShapeOf},
                                    {"Add", Arithmetic},
                                    {"Sub", Arithmetic},
                                    {"Mul", Arithmetic},
                                    {"Div", Arithmetic},
                                    {"Equal", Arithmetic},
                                    {"Where", Choose},
                                    {"Cast", [](const GraphNode& cast) {
                                       return cast.Required(0).To(OnnxType(cast.Int("to", 0)));
                                     }}};
  node.Required(0);
  if (node.Type() == "Split") return Split(node);
  const Operations& table = OnlyMoves(node.Type()) ? Moves() : others;
  Require(table.contains(node.Type()), "Linnet has no component for this operation");
  return {table.at(node.Type())(node)};
}

}  // namespace linnet
