// Nodes that sum over some axes: softmax, norms and reductions.
#include <algorithm>
#include <numeric>

#include "linnet/interop/onnx/import/evaluate.h"
#include "linnet/interop/onnx/import/translator.h"
#include "linnet/tensor/tensor-impl.h"

namespace linnet {
namespace {

std::vector<int> AxesFrom(int first, const Tensor& x) {
  std::vector<int> axes(x.Rank() - first);
  std::iota(axes.begin(), axes.end(), first);
  return axes;
}

Sizes SizesOf(const std::vector<int>& axes, const Tensor& x) {
  Sizes sizes;
  for (const int axis : axes) sizes.push_back(x.Size(axis));
  return sizes;
}

/// A node's input with a value for each channel, in a shape that broadcasts against its first.
Tensor PerChannel(const GraphNode& node, size_t input) {
  Sizes shape(node.Required(0).Rank(), 1);
  const int64_t channels = node.inputs[0].Size(1);
  shape[1] = channels;
  return node.Required(input).To(DType::kFloat64).Reshape(shape);
}

/// With a scale of 1 and no shift. The node's own follow it, and are folded in at the end.
DraftLayer Norm(std::string_view marker, const GraphNode& node, int x, int64_t channels) {
  const Tensor ones = Tensor::Ones({channels}, DType::kFloat32, Device::Cpu());
  DraftLayer layer{.marker = marker,
                   .inputs = {x},
                   .options = {{"<Epsilon>", static_cast<float>(node.Float("epsilon", 1e-5))}},
                   .values = {{"scale", ones}}};
  if (marker != "<RmsNorm>") layer.values["bias"] = ones * 0;
  return layer;
}

}  // namespace

GraphValue Translator::Softmax(const GraphNode& node, const GraphValue& x) {
  const int rank = x.tensor.Rank();
  const std::vector<int> axes =
      node.opset >= 13 ? std::vector{node.Axis(-1, rank)} : AxesFrom(node.Axis(1, rank), x.tensor);
  const bool logarithm = node.Type() == "LogSoftmax";
  if (!logarithm && axes == std::vector{TimeAxis(x)})
    return Map(x, [&](int layer) { return draft_.Function(DraftLayer::kTimeSoftmax, layer); });
  const Frames frames = WithinFrames(x, axes);
  const Frames::Bands bands = frames.SplitIntoBands();
  Require(bands.count == 1,
          "it takes {} parts of a frame one by one, and Linnet's takes all as one", bands.count);
  const int layer =
      draft_.Function(logarithm ? "<LogSoftmax>" : "<Softmax>", frames.Gather(bands.sources));
  return frames.Place(layer, bands, SizesOf(axes, x.tensor));
}

GraphValue Translator::NormalizeWithinFrames(std::string_view marker, const GraphNode& node,
                                             const GraphValue& x, int first_axis) {
  const std::vector<int> axes = AxesFrom(first_axis, x.tensor);
  const Frames frames = WithinFrames(x, axes);
  const Frames::Bands bands = frames.SplitIntoBands();
  const Sizes sizes = SizesOf(axes, x.tensor);
  DraftLayer norm = Norm(marker, node, frames.Gather(bands.sources), CountElements(sizes));
  norm.options["<Bands>"] = bands.count;
  return frames.Place(draft_.Add(norm), bands, sizes);
}

GraphValue Translator::LayerNorm(const GraphNode& node, const GraphValue& x) {
  const GraphValue y =
      NormalizeWithinFrames(node.Type() == "LayerNormalization" ? "<LayerNorm>" : "<RmsNorm>", node,
                            x, node.Axis(-1, x.tensor.Rank()));
  return ScaleAndShift(y, node.Required(1),
                       node.Optional(2).Defined() ? Argument(node.inputs[2]) : 0);
}

GraphValue Translator::NormalizeGroups(const GraphNode& node, const GraphValue& x) {
  const int time_axis = TimeAxis(x);
  Require(time_axis != 1, "it takes the frames as its channels");
  if (time_axis < 1) return NormalizeWithinFrames("<LayerNorm>", node, x, 2);
  std::vector<int> axes = AxesFrom(1, x.tensor);
  std::erase(axes, time_axis);
  const Frames frames = FramesOf(x, time_axis, axes);
  frames.RequireOrder();
  const Frames::Bands batch = frames.SplitIntoBands();
  Require(batch.count == 1, "it takes parts of a frame as its batch");
  DraftLayer norm =
      Norm("<GroupNorm>", node, frames.Gather(batch.sources), std::ssize(batch.sources));
  norm.options["<Groups>"] = static_cast<int>(x.tensor.Size(1));
  return frames.Place(draft_.Add(norm), batch, SizesOf(axes, x.tensor));
}

GraphValue Translator::GroupNorm(const GraphNode& node, const GraphValue& x) {
  Require(TimeAxis(x) != 1, "it takes the frames as its channels");
  GraphValue y = x;
  y.tensor = InGroups(node);
  y = ScaleAndShift(NormalizeGroups(node, y), GroupParameter(node, 1), GroupParameter(node, 2));
  y.tensor = y.tensor.Reshape(x.tensor.Shape());
  return y;
}

GraphValue Translator::LpNorm(const GraphNode& node, const GraphValue& x) {
  const std::vector<int> axes = {node.Axis(-1, x.tensor.Rank())};
  const Frames frames = WithinFrames(x, axes);
  const Frames::Bands bands = frames.SplitIntoBands();
  Require(bands.count == 1,
          "it takes {} parts of a frame one by one, and Linnet's takes all as one", bands.count);
  const int layer = draft_.Function("<LengthNormComponent>", frames.Gather(bands.sources));
  return frames.Place(layer, bands, SizesOf(axes, x.tensor));
}

GraphValue Translator::InstanceNorm(const GraphNode& node, const GraphValue& x) {
  // PyTorch's GroupNorm comes as (batch, groups, channels of a group x frames).
  GraphValue parted = x;
  if (x.tensor.Rank() == 3) {
    const int64_t frames = CountFrames(x.tensor);
    if (frames > 0 && x.tensor.Size(2) % frames == 0)
      parted.tensor = x.tensor.Reshape({x.tensor.Size(0), x.tensor.Size(1), -1, frames});
  }
  GraphValue y = NormalizeGroups(node, parted);
  const auto per_group = [&](size_t input) {
    const Tensor values = PerChannel(node, input);
    return values.Rank() < y.tensor.Rank() ? values.Unsqueeze(3) : values;
  };
  y = ScaleAndShift(y, per_group(1), per_group(2));
  y.tensor = y.tensor.Reshape(x.tensor.Shape());
  return y;
}

GraphValue Translator::BatchNorm(const GraphNode& node, const GraphValue& x) {
  const Tensor scale =
      PerChannel(node, 1) / (PerChannel(node, 4) + node.Float("epsilon", 1e-5)).Sqrt();
  return ScaleAndShift(x, scale, PerChannel(node, 2) - PerChannel(node, 3) * scale);
}

GraphValue Translator::PoolFrames(const std::string& statistic, const GraphValue& x) {
  FramesOf(x, TimeAxis(x), {}).RequireOrder();
  return Map(x, [&](int layer) { return draft_.PoolFrames(statistic, layer); });
}

/// As an <Add>, which is how spectrum-finder.h knows the squares of a real and an imaginary part.
GraphValue Translator::SumOfPair(const GraphValue& x, const std::vector<int>& axes) {
  const int axis = *std::ranges::find(axes, 2, [&](int each) { return x.tensor.Size(each); });
  GraphValue first = x;
  GraphValue second = x;
  first.tensor = x.tensor.Narrow(axis, 0, 1);
  second.tensor = x.tensor.Narrow(axis, 1, 1);
  return Join("Add", first, second);
}

GraphValue Translator::Reduce(const GraphNode& node, GraphValue x) {
  const std::string& type = node.Type();
  const bool is_max = type == "ReduceMax" || type == "GlobalMaxPool";
  const bool is_mean = type == "ReduceMean" || type == "GlobalAveragePool";
  const std::vector<int> reduced = node.ReducedAxes();
  if (type == "ReduceL2" || type == "ReduceSumSquare") x = Power(x, 2);

  std::vector<int> within = reduced;
  if (const int time_axis = TimeAxis(x); std::erase(within, time_axis) > 0) {
    if (is_max || is_mean) {
      x = PoolFrames(is_max ? "max" : "mean", x);
    } else {
      FramesOf(x, time_axis, {}).RequireOrder();
      x = Map(x, [&](int layer) { return draft_.SumOverTime(layer); });
    }
  }
  const int64_t size = CountElements(SizesOf(within, x.tensor));
  if (size == 2 && !is_max && !is_mean) {
    x = SumOfPair(x, within);
  } else if (size != 1) {
    const Frames frames = WithinFrames(x, within);
    const Frames::Bands runs = frames.SplitIntoBands();
    int layer = draft_.PoolColumns(is_max ? "<MaxPooling>" : "<MeanPooling>",
                                   frames.Gather(runs.sources), size);
    if (!is_max && !is_mean) layer = draft_.ScaleAndShift(layer, size, 0);
    x = frames.Place(layer, runs, Sizes(within.size(), 1));
  }
  if (type == "ReduceL2") x = Power(x, 0.5);
  for (auto axis = reduced.rbegin(); axis != reduced.rend() && node.Int("keepdims", 1) == 0; ++axis)
    x.tensor = x.tensor.Select(*axis, 0);
  return x;
}

}  // namespace linnet
