// Products, windows, norms and reductions, as ONNX's specification writes them.
#include <cmath>
#include <map>

#include "linnet/interop/onnx/import/evaluate.h"
#include "linnet/interop/onnx/import/recurrent.h"
#include "linnet/tensor/functions.h"
#include "linnet/tensor/tensor-impl.h"

namespace linnet {
namespace {

Tensor BoundedMatmul(const Tensor& a, const Tensor& b) {
  if (a.Rank() >= 2 && b.Rank() >= 2) {
    Sizes left = a.Shape();
    Sizes right = b.Shape();
    left.back() = right[right.size() - 2] = 1;
    Bounded(BroadcastShapes(left, right));
  }
  return Matmul(a, b);
}

Tensor MatMul(const GraphNode& node) { return BoundedMatmul(node.Required(0), node.Required(1)); }

Tensor Gemm(const GraphNode& node) {
  const auto operand = [&](int index, std::string_view flag) {
    return node.Int(flag, 0) != 0 ? node.Required(index).Transpose() : node.Required(index);
  };
  Tensor y = BoundedMatmul(operand(0, "transA"), operand(1, "transB")) * node.Float("alpha", 1);
  if (!node.Optional(2).Defined()) return y;
  return y + node.inputs[2].Expand(y.Shape()) * node.Float("beta", 1);
}

/// A value for each channel, in a shape that broadcasts against `x`.
Tensor PerChannel(const Tensor& values, const Tensor& x) {
  Sizes shape(x.Rank(), 1);
  const int64_t channels = x.Size(1);
  shape[1] = channels;
  return values.Reshape(shape);
}

/// (batch, channels, places..., taps): the first `counts` windows along each axis of `x`, which has
/// its padding already.
Tensor WindowsOf(Tensor x, const std::vector<WindowAxis>& axes, const Sizes& counts) {
  Sizes shape = {x.Size(0), x.Size(1)};
  std::vector<int> places = {0, 1};
  std::vector<int> taps;
  for (size_t index = 0; index < axes.size(); ++index) {
    const WindowAxis& windows = axes[index];
    const auto axis = static_cast<int>(places.size() + taps.size());
    Sizes unfolded = x.Shape();
    unfolded[axis] = windows.taps;
    unfolded.insert(unfolded.begin() + axis, counts[index]);
    Bounded(unfolded);
    Sizes indices;
    for (int64_t place = 0; place < counts[index]; ++place) {
      for (int64_t tap = 0; tap < windows.taps; ++tap)
        indices.push_back(place * windows.stride + tap * windows.dilation);
    }
    x = x.IndexSelect(axis, indices).Reshape(unfolded);
    shape.push_back(counts[index]);
    places.push_back(axis);
    taps.push_back(axis + 1);
  }
  places.insert(places.end(), taps.begin(), taps.end());
  shape.push_back(-1);
  return x.Permute(places).Reshape(shape);
}

/// Applies `combine` to the windows of `x`, with `fill` as its padding. Windows overlap, and
/// together are many times as large as `x`, so it gets a block of them at a time.
Tensor OverWindows(const GraphNode& node, Tensor x, double fill,
                   FunctionRef<Tensor(const Tensor&)> combine) {
  constexpr int64_t kBlockElements = 1 << 20;
  constexpr int64_t kMostValuesInAllBlocks = 16;  // This limits the time.
  const std::vector<WindowAxis> axes = node.Windows();
  Sizes counts;
  Sizes all_windows = {x.Size(0), x.Size(1)};
  for (int axis = 2; const WindowAxis& windows : axes) {
    counts.push_back(windows.Map().Rows(x.Size(axis)));
    if (counts.back() == 0) throw ExampleTooShort("its window is longer than its input");
    all_windows.insert(all_windows.end(), {counts.back(), windows.taps});
    if (windows.pad_before + windows.pad_after > 0)
      x = PadAxis(x, axis, {windows.pad_before, windows.pad_after}, "constant", fill);
    ++axis;
  }
  const int64_t elements = CountElements(all_windows);
  if (elements > kMostValuesInAllBlocks * ValueLimit::Current())
    throw ExampleTooLarge("its windows have {} elements, too many for a file of this size",
                          elements);

  const int64_t places = counts[0];
  const int64_t block = 1 + kBlockElements / (1 + elements / places);
  std::vector<Tensor> results;
  for (int64_t first = 0; first < places; first += block) {
    counts[0] = std::min(block, places - first);
    const int64_t span = (counts[0] - 1) * axes[0].stride + axes[0].Span();
    results.push_back(combine(WindowsOf(x.Narrow(2, first * axes[0].stride, span), axes, counts)));
    Sizes whole = results.back().Shape();
    whole[2] = places;
    Bounded(whole);
  }
  return Cat(results, 2);
}

Tensor Conv(const GraphNode& node) {
  const Tensor x = node.Required(0);
  const Tensor weights = node.Required(1);
  const int64_t groups = node.Int("group", 1);
  const int64_t inputs = weights.Size(1);
  Require(groups >= 1 && groups <= x.Size(1) && groups * inputs == x.Size(1),
          "found weights for {} inputs in each of {} groups, expected {} in all", inputs, groups,
          x.Size(1));
  return OverWindows(node, x, 0, [&](const Tensor& windows) {
    const int64_t taps = windows.Size(-1);
    const Tensor patches = windows.Reshape({windows.Size(0), groups, inputs, -1, taps})
                               .Transpose(3, 4)
                               .Reshape({windows.Size(0), groups, inputs * taps, -1});
    Sizes shape(windows.Shape().begin(), windows.Shape().end() - 1);
    shape[1] = weights.Size(0);
    const Tensor y =
        BoundedMatmul(weights.Reshape({groups, -1, inputs * taps}), patches).Reshape(shape);
    return node.Optional(2).Defined() ? y + PerChannel(node.inputs[2], y) : y;
  });
}

Tensor MaxPool(const GraphNode& node) {
  return OverWindows(node, node.Required(0), -HUGE_VAL,
                     [](const Tensor& windows) { return windows.Max(-1); });
}

Tensor AveragePool(const GraphNode& node) {
  const Tensor x = node.Required(0);
  const Tensor ones = Tensor::Ones(x.Shape(), x.Type(), Device::Cpu());
  const auto sum = [](const Tensor& windows) { return windows.Sum(-1); };
  return OverWindows(node, x, 0, sum) / OverWindows(node, ones, CountsPadding(node) ? 1 : 0, sum);
}

/// Over all the axes from `first` on, as one.
Tensor OverAxesFrom(int first, const Tensor& x, auto function) {
  const int64_t rows = CountElements({x.Shape().begin(), x.Shape().begin() + first});
  return function(x.Reshape({rows, -1})).Reshape(x.Shape());
}

Tensor Standardized(const GraphNode& node, int first_axis, bool centres) {
  return OverAxesFrom(first_axis, node.Required(0), [&](Tensor rows) {
    if (centres) rows = rows - rows.Mean(1, true);
    return rows / ((rows * rows).Mean(1, true) + node.Float("epsilon", 1e-5)).Sqrt();
  });
}

Tensor LayerNorm(const GraphNode& node) {
  const Sizes& shape = node.Required(0).Shape();
  const Tensor y = Standardized(node, node.Axis(-1, node.inputs[0].Rank()),
                                /*centres=*/node.Type() == "LayerNormalization") *
                   node.Required(1).Expand(shape);
  return node.Optional(2).Defined() ? y + node.inputs[2].Expand(shape) : y;
}

Tensor InstanceNorm(const GraphNode& node) {
  const Tensor x = node.Required(0);
  const Tensor scale = PerChannel(node.Required(1), x);
  return Standardized(node, 2, /*centres=*/true) * scale + PerChannel(node.Required(2), x);
}

Tensor GroupNorm(const GraphNode& node) {
  GraphNode on_groups = node;
  on_groups.inputs[0] = InGroups(node);
  const Tensor y = Standardized(on_groups, 2, /*centres=*/true) * GroupParameter(node, 1) +
                   GroupParameter(node, 2);
  return y.Reshape(node.inputs[0].Shape());
}

Tensor LpNorm(const GraphNode& node) {
  Require(node.Int("p", 2) == 2, "found p = {}, and Linnet has only the Euclidean length",
          node.Int("p", 2));
  const Tensor x = node.Required(0);
  const Tensor length = (x * x).Sum(node.Axis(-1, x.Rank()), true).Sqrt();
  return Where(length > 0, x / length, x);
}

Tensor BatchNorm(const GraphNode& node) {
  Require(node.Int("training_mode", 0) == 0 && node.proto.output_size() == 1,
          "it is in training mode; export after model.eval()");
  const Tensor x = node.Required(0);
  const auto input = [&](int index) { return PerChannel(node.Required(index), x); };
  return (x - input(3)) / (input(4) + node.Float("epsilon", 1e-5)).Sqrt() * input(1) + input(2);
}

Tensor Softmax(const GraphNode& node) {
  const Tensor x = node.Required(0);
  const auto along = [&](const Tensor& values, int axis) {
    return node.Type() == "Softmax" ? values.Softmax(axis) : values.LogSoftmax(axis);
  };
  if (node.opset >= 13) return along(x, node.Axis(-1, x.Rank()));
  return OverAxesFrom(node.Axis(1, x.Rank()), x,
                      [&](const Tensor& rows) { return along(rows, 1); });
}

Tensor Reduce(const GraphNode& node) {
  const std::string& type = node.Type();
  const bool is_max = type == "ReduceMax" || type == "GlobalMaxPool";
  const bool is_mean = type == "ReduceMean" || type == "GlobalAveragePool";
  const bool squares = type == "ReduceL2" || type == "ReduceSumSquare";
  const bool keep = node.Int("keepdims", 1) != 0;
  Tensor x = squares ? node.Required(0) * node.Required(0) : node.Required(0);
  const std::vector<int> axes = node.ReducedAxes();
  for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) {
    if (is_max) {
      x = x.Max(*axis, keep);
    } else {
      x = is_mean ? x.Mean(*axis, keep) : x.Sum(*axis, keep);
    }
  }
  return (type == "ReduceL2" ? x.Sqrt() : x).To(node.inputs[0].Type());
}

}  // namespace

Tensor InGroups(const GraphNode& node) {
  Sizes shape = node.Required(0).Shape();
  const int64_t channels = node.inputs[0].Size(1);
  const int64_t groups = node.Int("num_groups", 0);
  Require(groups > 0 && channels % groups == 0,
          "found {} groups, expected a number that divides its {} channels", groups, channels);
  shape[1] = channels / groups;
  shape.insert(shape.begin() + 1, groups);
  return node.inputs[0].Reshape(shape);
}

Tensor GroupParameter(const GraphNode& node, size_t input) {
  constexpr int kFirstOpsetWithOneForEachChannel = 21;
  Sizes shape(node.Required(0).Rank() + 1, 1);
  shape[1] = node.Int("num_groups", 0);
  if (node.opset >= kFirstOpsetWithOneForEachChannel) shape[2] = node.inputs[0].Size(1) / shape[1];
  return node.Required(input).Reshape(shape);
}

bool CountsPadding(const GraphNode& node) {
  const Sizes pads = node.Ints("pads");
  const bool counts = node.Int("count_include_pad", 0) != 0;
  if (node.Int("ceil_mode", 0) == 0 || node.Text("auto_pad", "").starts_with("SAME")) return counts;
  Require(!counts || std::ranges::count(pads, 0) == std::ssize(pads),
          "with ceil_mode it counts only some of its padding, and Linnet counts all or none");
  return false;
}

std::vector<Tensor> EvaluateLayer(const GraphNode& node) {
  static const std::map<std::string, Tensor (*)(const GraphNode&)> layers = {
      {"MatMul", MatMul},
      {"Gemm", Gemm},
      {"Conv", Conv},
      {"MaxPool", MaxPool},
      {"AveragePool", AveragePool},
      {"LayerNormalization", LayerNorm},
      {"RMSNormalization", LayerNorm},
      {"InstanceNormalization", InstanceNorm},
      {"GroupNormalization", GroupNorm},
      {"LpNormalization", LpNorm},
      {"BatchNormalization", BatchNorm},
      {"Softmax", Softmax},
      {"LogSoftmax", Softmax},
      {"GlobalAveragePool", Reduce},
      {"GlobalMaxPool", Reduce},
      {"ReduceMean", Reduce},
      {"ReduceSum", Reduce},
      {"ReduceMax", Reduce},
      {"ReduceL2", Reduce},
      {"ReduceSumSquare", Reduce}};
  if (IsRecurrent(node.Type())) return RecurrentNode(node).Evaluate();
  if (!layers.contains(node.Type())) return {};
  return {layers.at(node.Type())(node)};
}

}  // namespace linnet
