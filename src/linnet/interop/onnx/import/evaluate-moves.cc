// The operations that only move elements.
#include <algorithm>
#include <map>
#include <numeric>

#include "linnet/base/text.h"
#include "linnet/interop/onnx/import/evaluate.h"
#include "linnet/tensor/functions.h"
#include "linnet/tensor/tensor-impl.h"

namespace linnet {
namespace {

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
  std::vector<int> axes = CheckedAxes(node.Ints("perm", 1), x.Rank());
  for (int axis = x.Rank() - 1; node.Attribute("perm") == nullptr && axis >= 0; --axis)
    axes.push_back(axis);
  return x.Permute(axes);
}

Tensor Squeeze(const GraphNode& node) {
  Tensor x = node.Required(0);
  std::vector<int> axes = CheckedAxes(node.Ints("axes", 1), x.Rank());
  std::ranges::sort(axes, std::greater());
  for (const int axis : axes) x = x.Squeeze(axis);
  return axes.empty() ? x.Squeeze() : x;
}

Tensor Unsqueeze(const GraphNode& node) {
  Tensor x = node.Required(0);
  const Sizes listed = node.Ints("axes", 1);
  std::vector<int> axes = CheckedAxes(listed, x.Rank() + listed.size());
  std::ranges::sort(axes);
  for (const int axis : axes) x = x.Unsqueeze(axis);
  return x;
}

Tensor Slice(const GraphNode& node) {
  Tensor x = node.Required(0);
  const Sizes starts = node.Ints("starts", 1);
  const Sizes ends = node.Ints("ends", 2);
  std::vector<int> axes = CheckedAxes(node.Ints("axes", 3), x.Rank());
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
    // Going backwards, only the end may lie before the first element.
    const int64_t first = size > 0 ? std::max<int64_t>(place(starts[k]), 0) : place(ends[k]);
    Sizes indices;
    for (int64_t at = first; (place(ends[k]) - at) * step > 0; at += step) indices.push_back(at);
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

std::vector<Tensor> SplitParts(const GraphNode& node) {
  const Tensor x = node.Required(0);
  const int axis = node.Axis(0, x.Rank());
  const Sizes sizes = node.Ints("split", 1);
  if (sizes.empty()) return x.Chunk(node.proto.output_size(), axis);
  std::vector<Tensor> parts;
  for (int64_t first = 0; const int64_t size : sizes) {
    parts.push_back(x.Narrow(axis, first, size));
    first += size;
  }
  const int64_t total = std::accumulate(sizes.begin(), sizes.end(), int64_t{0});
  Require(total == x.Size(axis), "found parts of {} in all, expected {}", total, x.Size(axis));
  return parts;
}

Tensor Expand(const GraphNode& node) {
  return node.Required(0).Expand(
      Bounded(BroadcastShapes(node.Required(0).Shape(), node.Required(1).ToVector<int64_t>())));
}

Tensor Tile(const GraphNode& node) {
  Tensor x = node.Required(0);
  const Sizes repeats = node.Required(1).ToVector<int64_t>();
  Require(node.inputs.size() == 2 && std::ssize(repeats) == x.Rank(),
          "expected a number of repeats for each of its {} axes", x.Rank());
  for (int axis = 0; axis < std::ssize(repeats); ++axis) {
    Bounded({repeats[axis], std::max<int64_t>(x.NumElements(), 1)});
    x = Cat(std::vector(repeats[axis], x), axis);
  }
  return x;
}

Tensor Same(const GraphNode& node) {
  Require(node.Number("", 2, 0) == 0, "it is in training mode; export after model.eval()");
  return node.Required(0);
}

using Operations = std::map<std::string, Tensor (*)(const GraphNode&)>;

const Operations& Moves() {
  static const Operations moves = {
      {"Identity", Same},       {"Dropout", Same},         {"Reshape", Reshape},
      {"Flatten", Flatten},     {"Transpose", Transposed}, {"Squeeze", Squeeze},
      {"Unsqueeze", Unsqueeze}, {"Slice", Slice},          {"Gather", Gather},
      {"Concat", Concat},       {"Expand", Expand},        {"Tile", Tile}};
  return moves;
}

}  // namespace

Tensor PadAxis(const Tensor& x, int axis, Padding padding, const std::string& mode, double fill) {
  const int64_t size = x.Size(axis);
  if (mode != "constant" && std::min(padding.before, padding.after) < 0) {
    // What is cut off is not there to be reflected.
    const Padding added{std::max<int64_t>(padding.before, 0), std::max<int64_t>(padding.after, 0)};
    const Padding cut{padding.before - added.before, padding.after - added.after};
    return PadAxis(PadAxis(x, axis, cut, "constant", fill), axis, added, mode, fill);
  }
  Sizes shape = x.Shape();
  shape[axis] += padding.before + padding.after;
  Bounded(shape);
  if (mode != "constant" && mode != "reflect" && mode != "edge")
    throw Error("mode: {}", Mismatch(mode, "constant, reflect or edge"));
  if (mode == "reflect" && std::max(padding.before, padding.after) >= size)
    throw ExampleTooShort("it reflects more than the {} values that there are", size);
  Sizes sources;  // `size` stands for the fill.
  for (int64_t at = -padding.before; at < size + padding.after; ++at) {
    const int64_t nearest = std::max<int64_t>(std::min(at, size - 1), 0);
    if (at == nearest || mode == "edge") {
      sources.push_back(nearest);
    } else {
      sources.push_back(mode == "reflect" ? 2 * nearest - at : size);
    }
  }
  shape[axis] = 1;
  return Cat({x, Tensor::Full(shape, fill, x.Type(), Device::Cpu())}, axis)
      .IndexSelect(axis, sources);
}

std::vector<Padding> PaddingOf(const GraphNode& node) {
  const size_t rank = node.Required(0).Rank();
  const Sizes pads = node.Ints("pads", 1);
  std::vector<int> axes = CheckedAxes(node.Ints("axes", 3), rank);
  while (!node.Optional(3).Defined() && axes.size() < rank)
    axes.push_back(static_cast<int>(axes.size()));
  const auto modest = [](int64_t pad) { return pad > INT32_MIN && pad < INT32_MAX; };
  Require(pads.size() == 2 * axes.size() && std::ranges::all_of(pads, modest),
          "found the pads {}, expected two sizes for each of {} axes", Show(pads), axes.size());
  std::vector<Padding> padding(rank);
  for (size_t k = 0; k < axes.size(); ++k) padding[axes[k]] = {pads[k], pads[axes.size() + k]};
  return padding;
}

Tensor Pad(const GraphNode& node, double fill) {
  Tensor x = node.Required(0);
  for (int axis = 0; const Padding padding : PaddingOf(node)) {
    if (padding.before != 0 || padding.after != 0)
      x = PadAxis(x, axis, padding, node.Text("mode", "constant"), fill);
    ++axis;
  }
  return x;
}

bool OnlyMoves(const std::string& type) {
  return Moves().contains(type) || type == "Split" || type == "Pad";
}

std::vector<Tensor> EvaluateMove(const GraphNode& node) {
  if (node.Type() == "Split") return SplitParts(node);
  if (node.Type() == "Pad") return {Pad(node, node.Number("value", 2, 0))};
  return {Moves().at(node.Type())(node)};
}

}  // namespace linnet
