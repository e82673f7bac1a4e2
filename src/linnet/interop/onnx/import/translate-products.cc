// Nodes with weights, and pooling over windows.
#include <algorithm>
#include <set>

#include "linnet/interop/onnx/import/evaluate.h"
#include "linnet/interop/onnx/import/recurrent.h"
#include "linnet/interop/onnx/import/translator.h"
#include "linnet/tensor/functions.h"
#include "linnet/tensor/tensor-impl.h"

namespace linnet {
namespace {

Tensor Zeros(const Sizes& shape) { return Tensor::Zeros(shape, DType::kFloat32, Device::Cpu()); }

/// `weights` have a row for each input.
DraftLayer Linear(int x, int bands, const Tensor& weights) {
  if (bands == 1) {
    return {.marker = "<LinearTransform>",
            .inputs = {x},
            .width = weights.Size(1),
            .values = {{"linearity", weights.Transpose()}}};
  }
  return {.marker = "<Convolution>",
          .inputs = {x},
          .width = bands * weights.Size(1),
          .values = {{"weights", weights}, {"bias", Zeros({weights.Size(1)})}},
          .window = WindowShape{.bands = bands}};
}

/// Whether they are all the columns of one layer, in some order, for each frame of a window.
bool FillWindow(const NetworkDraft& draft, const Sources& sources) {
  const auto [first, last] = std::ranges::minmax(sources);
  if (first.layer == Source::kZeros || first.layer != last.layer) return false;
  const int64_t size = (last.offset - first.offset + 1) * draft[first.layer].width;
  return size == std::ssize(sources) &&
         size == std::ssize(std::set(sources.begin(), sources.end()));
}

bool IsTrivial(const WindowAxis& axis) {
  return axis.taps == 1 && axis.stride == 1 && axis.pad_before + axis.pad_after == 0;
}

/// Merges what a convolution's input still wants at its ends into the convolution's own padding.
/// Returns the input.
int PadThrough(NetworkDraft& draft, Frames::Unframed input, WindowAxis& time) {
  // Frames that are cut off must not come back in place of that padding.
  const Padding cut{time.pad_before > 0 ? std::min<int64_t>(input.before, 0) : 0,
                    time.pad_after > 0 ? std::min<int64_t>(input.after, 0) : 0};
  const int layer = draft.Reframe(input.layer, cut.before, cut.after);
  const Padding wanted{input.before - cut.before + time.pad_before,
                       input.after - cut.after + time.pad_after};
  if (wanted.before < 0 || wanted.after < 0) {
    const Padding rest = TakePadding(wanted, time);
    return draft.Reframe(layer, rest.before, rest.after);
  }
  // This may be more than a component can have, but the outputs that it adds are usually cut off.
  time.pad_before = static_cast<int>(wanted.before);
  time.pad_after = static_cast<int>(wanted.after);
  return layer;
}

/// SAME padding depends on the length, unless only its end does.
void PadAsSameAtAnyLength(bool more_before, WindowAxis& axis) {
  const auto before = [&](int64_t total) { return more_before ? total - total / 2 : total / 2; };
  const int64_t most = axis.Span() - 1;
  Require(before(most) == before(std::max<int64_t>(most + 1 - axis.stride, 0)),
          "with this stride, SAME pads the first frame by an amount that depends on the length; "
          "export with explicit padding");
  axis.pad_before = static_cast<int>(before(most));
  axis.pad_after = static_cast<int>(most - before(most));
}

/// A node's windows, with the axes of its input that stand for time and for bands.
struct WindowAxes {
  WindowAxes(const GraphNode& node, int time_axis) {
    Require(time_axis != 1, "it takes the frames as its channels");
    std::vector<int> others;
    for (int axis = 2; const WindowAxis& windows : node.Windows()) {
      const auto size = static_cast<int>(node.inputs[0].Size(axis));
      if (axis == time_axis) {
        shape.time = windows;
      } else if (size > 1 || !IsTrivial(windows)) {
        if (band_axis != kNoAxis)
          throw NotTheTimeAxis("it has windows along two axes, and neither is time");
        band_axis = axis;
        shape.band = windows;
        shape.bands = size;
      } else {
        others.push_back(axis);
      }
      ++axis;
    }
    if (band_axis != kNoAxis) others.push_back(band_axis);
    tap_axes = others;
    if (time_axis > 1) tap_axes.insert(tap_axes.begin(), time_axis);
    frame_axes = others;
    frame_axes.push_back(1);
  }

  WindowShape shape;
  int band_axis = kNoAxis;
  std::vector<int> tap_axes;    // Time, then bands.
  std::vector<int> frame_axes;  // Bands, then channels.
};

/// Whether a convolution takes each frame by itself, and all its channels at once.
bool IsPlainProduct(const GraphNode& node, const WindowShape& shape) {
  return node.Int("group", 1) == 1 && shape.bands == 1 && IsTrivial(shape.time) &&
         IsTrivial(shape.band);
}

/// Whether they are a window of several whole frames.
bool AreStackedFrames(const NetworkDraft& draft, const Sources& sources) {
  return FillWindow(draft, sources) && std::ssize(sources) > draft[sources[0].layer].width;
}

DraftLayer Convolution(const GraphNode& node, const WindowAxes& axes, int x) {
  std::vector<int> order = axes.tap_axes;
  order.insert(order.end(), {1, 0});
  const int64_t outputs = node.Required(1).Size(0);
  const Tensor weights = node.inputs[1].Permute(order).Reshape({-1, outputs});
  const Tensor bias = node.Optional(2).Defined() ? node.inputs[2] : Zeros({outputs});
  const int64_t groups = node.Int("group", 1);
  RequireDim("the number of groups", groups);
  const WindowShape& shape = axes.shape;
  if (IsPlainProduct(node, shape) && !node.has_fixed_weights) {
    return {.marker = "<AffineTransform>",
            .inputs = {x},
            .width = outputs,
            .values = {{"linearity", weights.Transpose()}, {"bias", bias}}};
  }
  NnetBuilder::Options options = {{"<Groups>", static_cast<int>(groups)}};
  if (node.has_fixed_weights)
    options.insert({{"<LearnRateCoef>", 0.0F}, {"<BiasLearnRateCoef>", 0.0F}});
  return {.marker = "<Convolution>",
          .inputs = {x},
          .width = shape.OutBands() * outputs,
          .options = options,
          .values = {{"weights", weights}, {"bias", bias}},
          .window = shape};
}

DraftLayer Pooling(const GraphNode& node, const WindowShape& shape, int x) {
  DraftLayer layer{.marker = node.Type() == "MaxPool" ? "<MaxPooling>" : "<MeanPooling>",
                   .inputs = {x},
                   .width = shape.OutBands() * node.inputs[0].Size(1),
                   .window = shape};
  if (node.Type() == "AveragePool") layer.options["<CountPadding>"] = CountsPadding(node);
  return layer;
}

}  // namespace

/// The weights take the order of the columns, and stacked frames make a convolution.
int Translator::ProductOverFrames(const Frames& frames, const Sources& sources,
                                  const Tensor& weights) {
  const auto [first, last] = std::ranges::minmax(sources);
  const int64_t width = draft_[first.layer].width;
  Sizes rows(sources.size());
  for (int64_t row = 0; const Source& source : sources)
    rows[(source.offset - first.offset) * width + source.column] = row++;
  const Tensor ordered = weights.IndexSelect(0, rows);
  if (first.offset == last.offset) {
    Sources sorted = sources;
    std::ranges::sort(sorted);
    return draft_.Add(Linear(frames.Gather(sorted), 1, ordered));
  }
  WindowAxis time{.taps = static_cast<int>(last.offset - first.offset + 1),
                  .stride = static_cast<int>(frames.Step())};
  const auto [layer, before, after] = frames.Framing(first.layer, first.offset, time.taps);
  const Padding rest = TakePadding({before, after}, time);
  return draft_.Add({.marker = "<Convolution>",
                     .inputs = {draft_.Reframe(layer, rest.before, rest.after)},
                     .width = weights.Size(1),
                     .values = {{"weights", ordered}, {"bias", Zeros({weights.Size(1)})}},
                     .window = WindowShape{time}});
}

GraphValue Translator::Product(const GraphNode& node, const GraphValue& x) {
  Require(node.Int("transA", 0) == 0, "it multiplies across frames");
  Tensor weights = node.Int("transB", 0) != 0 ? node.Required(1).Transpose() : node.Required(1);
  Require(weights.Rank() == 2 && weights.Size(0) == x.tensor.Size(-1),
          "found weights of shape {}, expected a matrix for {} inputs", Show(weights.Shape()),
          x.tensor.Size(-1));
  if (node.Float("alpha", 1) != 1) weights = weights * node.Float("alpha", 1);
  const Frames frames = FramesOf(x, {x.tensor.Rank() - 1});
  const Frames::Bands bands = frames.SplitIntoBands();
  const int layer = bands.count == 1 && FillWindow(draft_, bands.sources)
                        ? ProductOverFrames(frames, bands.sources, weights)
                        : draft_.Add(Linear(frames.Gather(bands.sources), bands.count, weights));
  GraphValue y = frames.Place(layer, bands, {weights.Size(1)});
  if (!node.Optional(2).Defined()) return y;
  return ScaleAndShift(y, 1, node.inputs[2] * node.Float("beta", 1));
}

GraphValue Translator::ProductFromLeft(const GraphNode& node, GraphValue x) {
  Require(node.Required(0).Rank() == 2 && x.tensor.Rank() >= 2,
          "expected the frames as its first input, or a matrix times their columns");
  x.tensor = x.tensor.Transpose();
  GraphNode from_right = node;
  from_right.inputs = {x.tensor, node.inputs[0].Transpose()};
  GraphValue y = Product(from_right, x);
  y.tensor = y.tensor.Transpose();
  return y;
}

GraphValue Translator::Windows(const GraphNode& node, const GraphValue& x) {
  const int time_axis = TimeAxis(x);
  WindowAxes axes(node, time_axis);
  WindowAxis& time = axes.shape.time;
  const Frames frames = FramesOf(x, time_axis, axes.frame_axes);
  if (!IsTrivial(time)) frames.RequireOrder();
  const Frames::Bands images = frames.SplitIntoBands();
  Require(images.count == 1, "it takes parts of a frame as its batch");
  if (const std::string rule = node.Text("auto_pad", ""); any_length_ && rule.starts_with("SAME"))
    PadAsSameAtAnyLength(rule == "SAME_LOWER", time);

  int layer = 0;
  if (node.Type() == "Conv" && IsPlainProduct(node, axes.shape) &&
      AreStackedFrames(draft_, images.sources)) {
    layer = ProductOverFrames(frames, images.sources, RowsAlong(node.Required(1), 0).Transpose());
    if (node.Optional(2).Defined()) layer = draft_.ScaleAndShift(layer, 1, node.inputs[2]);
  } else if (node.Type() == "Conv") {
    const int input = PadThrough(draft_, frames.GatherUnframed(images.sources), time);
    layer = draft_.Add(Convolution(node, axes, input));
  } else {
    layer = draft_.Add(Pooling(node, axes.shape, frames.Gather(images.sources)));
  }
  Sizes sizes(axes.frame_axes.size(), 1);
  if (axes.band_axis != kNoAxis) sizes[sizes.size() - 2] = axes.shape.OutBands();
  sizes.back() = node.Type() == "Conv" ? node.inputs[1].Size(0) : x.tensor.Size(1);
  return frames.Place(layer, images, sizes);
}

GraphValues Translator::Recurrent(const GraphNode& node, const GraphValues& inputs) {
  for (size_t index = 1; index < inputs.size(); ++index) {
    const GraphValue& input = inputs[index];
    const bool is_state = (index == 5 || index == 6) && input.tensor.Defined();
    const int64_t start = input.IsConstant() ? 0 : kStatePosition;
    Require(is_state ? Eq(input.tensor, start).All().As<bool>() : input.IsConstant(),
            "expected fixed weights, and a state that starts as zeros or as an input of the graph");
  }
  const RecurrentNode recurrent(node);
  const GraphValue& x = inputs[0];
  const int time_axis = TimeAxis(x);
  if (time_axis > 0 || (time_axis == kNoAxis && x.tensor.Size(0) > 1))
    throw NotTheTimeAxis("it does not get the frames along its first axis");
  const Frames frames = FramesOf(x, 0, {2});
  frames.RequireOrder();
  const Frames::Bands streams = frames.SplitIntoBands();
  Require(streams.count == 1, "it takes parts of a frame as its batch");

  DraftLayer layer = recurrent.ToLayer();
  layer.inputs = {frames.Gather(streams.sources)};
  const int outputs = draft_.Add(layer);
  GraphValue y = frames.Place(outputs, streams, {layer.width});
  y.tensor = y.tensor.Reshape({y.tensor.Size(0), y.tensor.Size(1), recurrent.Directions(), -1})
                 .Transpose(1, 2);

  // A graph that takes one frame and the state is called for each frame, and so the last output of
  // each call is that frame's. Otherwise it is the utterance's, at the end that a direction reaches
  // last.
  const bool takes_state = inputs.size() > 5 && !inputs[5].IsConstant();
  const bool is_one_step = draft_[outputs].pooled || (takes_state && frames.NumRows() == 1);
  std::vector<Tensor> ends;
  for (int direction = 0; direction < recurrent.Directions(); ++direction) {
    const GraphValue own{.kind = y.kind, .tensor = y.tensor.Select(1, direction)};
    ends.push_back(is_one_step ? own.tensor
                               : PoolFrames(direction == 0 ? "last" : "first", own).tensor);
  }
  const GraphValue last_output{.kind = y.kind, .tensor = Cat(ends)};
  const GraphValue last_cell{.kind = GraphValue::Kind::kCellState, .tensor = last_output.tensor};
  return {y, last_output, last_cell};
}

}  // namespace linnet
