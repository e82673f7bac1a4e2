// Nodes that only move elements. They move positions in the same way, and seldom add a layer.
#include <algorithm>

#include "linnet/interop/onnx/import/evaluate.h"
#include "linnet/interop/onnx/import/sample-filter.h"
#include "linnet/interop/onnx/import/translator.h"
#include "linnet/tensor/functions.h"
#include "linnet/tensor/tensor-impl.h"

namespace linnet {
namespace {

constexpr int64_t kUnlimitedBound = 1 << 30;

/// Whether a Slice's bound is a place that is counted from the end, or else from the start.
bool CountsFrom(bool the_end, int64_t bound) {
  return the_end ? bound < 0 && bound > -kUnlimitedBound : bound >= 0 && bound < kUnlimitedBound;
}

/// Which frames a node takes, at any length.
enum class FramesTaken : uint8_t { kAllButSome, kFirst, kLast, kFixedNumber };

FramesTaken TakenByGather(const GraphNode& node, const GraphValues& inputs, int time_axis) {
  if (node.Axis(0, node.Required(0).Rank()) != time_axis) return FramesTaken::kAllButSome;
  const Sizes indices = node.Required(1).ToVector<int64_t>();
  if (inputs[1].length.Varies()) return FramesTaken::kAllButSome;
  if (indices == Sizes{0}) return FramesTaken::kFirst;
  return indices == Sizes{-1} ? FramesTaken::kLast : FramesTaken::kFixedNumber;
}

FramesTaken TakenBySlice(const GraphNode& node, const GraphValues& inputs, int time_axis) {
  const auto is_fixed = [&](size_t input, size_t element) {
    return input >= inputs.size() || !inputs[input].length.VariesAt(element);
  };
  const Sizes starts = node.Ints("starts", 1);
  const Sizes ends = node.Ints("ends", 2);
  const Sizes steps = node.Ints("steps", 4);
  const std::vector<int> axes = CheckedAxes(node.Ints("axes", 3), node.Required(0).Rank());
  for (size_t k = 0; k < std::min(starts.size(), ends.size()); ++k) {
    const int axis = k < axes.size() ? axes[k] : static_cast<int>(k);
    if (axis != time_axis) continue;
    const bool backwards = k < steps.size() && steps[k] < 0;
    if (!backwards && is_fixed(1, k) && is_fixed(2, k)) {
      if (starts[k] == 0 && ends[k] == 1) return FramesTaken::kFirst;
      if (starts[k] == -1 && ends[k] >= kUnlimitedBound) return FramesTaken::kLast;
    }
    if ((is_fixed(1, k) && CountsFrom(/*the_end=*/!backwards, starts[k])) ||
        (is_fixed(2, k) && CountsFrom(/*the_end=*/backwards, ends[k])))
      return FramesTaken::kFixedNumber;
  }
  return FramesTaken::kAllButSome;
}

/// Of a constant that stands among the frames. Its values are added afterwards.
Tensor ZeroPositions(const Tensor& constant) {
  return Tensor::Full(Bounded(constant.Shape()), kZeroPosition, DType::kInt64, Device::Cpu());
}

bool HasNumbers(const GraphValue& value) {
  return value.IsConstant() && value.tensor.Any().As<bool>();
}

}  // namespace

GraphValue Translator::FramesTakenBy(const GraphNode& node, const GraphValues& inputs) {
  const GraphValue& x = inputs[0];
  if (!any_length_ || (node.Type() != "Slice" && node.Type() != "Gather")) return x;
  const FramesTaken taken = node.Type() == "Slice" ? TakenBySlice(node, inputs, TimeAxis(x))
                                                   : TakenByGather(node, inputs, TimeAxis(x));
  // An example cannot tell "the first 40 frames" from "all but the last 8", or from all.
  Require(taken != FramesTaken::kFixedNumber,
          "it takes a fixed number of frames, and Linnet can only drop a fixed number, or take the "
          "first or the last");
  if (taken == FramesTaken::kAllButSome) return x;
  return PoolFrames(taken == FramesTaken::kFirst ? "first" : "last", x);
}

/// x[0], followed by x[t] - c x[t - 1] for the other samples, is one filter with a zero before x.
std::optional<GraphValue> Translator::TryPreemphasis(const GraphNode& node,
                                                     const GraphValues& inputs) {
  if (node.Type() != "Concat" || inputs.size() != 2 || inputs[0].IsConstant() ||
      inputs[1].IsConstant())
    return std::nullopt;
  const int axis = node.Axis(0, inputs[0].tensor.Rank());
  const std::optional<Source> first = OnlySource(inputs[0].tensor);
  if (!first || first->offset != 0 || inputs[0].tensor.Size(axis) != 1 ||
      TimeAxis(inputs[1]) != axis)
    return std::nullopt;
  const int whole =
      draft_.IsFirstFrame(first->layer) ? draft_[first->layer].inputs[0] : first->layer;
  const Frames others = FramesOf(inputs[1], axis, {});
  others.RequireOrder();
  const Frames::Bands columns = others.SplitIntoBands();
  if (draft_[whole].width != 1 || columns.count != 1) return std::nullopt;

  const SampleFilter start = SampleFilter::Of(draft_, whole);
  const SampleFilter rest = SampleFilter::Of(draft_, others.Gather(columns.sources));
  if (!start.IsGain() || rest.source != start.source || rest.extra_rows != -1 ||
      !rest.LiesWithin(0, 1) || rest.Tap(1) != start.Tap(0))
    return std::nullopt;
  const Tensor taps = Tensor::Of({rest.Tap(0), rest.Tap(1)}, Device::Cpu()).View({2, 1});
  DraftLayer filter = FixedFilterLayer(taps, {.before = 1});
  filter.inputs = {rest.source};
  return others.Place(draft_.Add(filter), columns, {});
}

/// `joined` has zeros in the constants' places.
GraphValue Translator::JoinConstants(const GraphNode& node, const GraphValues& inputs,
                                     const GraphValue& joined) {
  const int axis = node.Axis(0, joined.tensor.Rank());
  Require(axis != TimeAxis(joined), "it pads the frames with numbers other than zero");
  std::vector<Tensor> parts;
  for (const GraphValue& input : inputs) {
    Require(!input.length.Summary().Counts(),
            "it joins the length or the frames' numbers to them, and Linnet's components do not");
    parts.push_back(input.IsConstant()
                        ? input.tensor.To(DType::kFloat32)
                        : Tensor::Zeros(input.tensor.Shape(), DType::kFloat32, Device::Cpu()));
  }
  return ScaleAndShift(joined, 1, Cat(parts, axis));
}

/// A Where whose condition is a constant.
GraphValue Translator::Choose(const GraphNode& node, const GraphValues& inputs) {
  const Tensor condition = node.Required(0);
  Bounded(BroadcastShapes(condition.Shape(),
                          BroadcastShapes(node.Required(1).Shape(), node.Required(2).Shape())));
  const auto positions = [&](size_t input) {
    return inputs[input].IsConstant() ? ZeroPositions(node.inputs[input]) : node.inputs[input];
  };
  const auto numbers = [&](size_t input) {
    return inputs[input].IsConstant() ? Argument(node.inputs[input]) : Argument(0.0);
  };
  GraphValue chosen{.kind = GraphValue::Kind::kPositions,
                    .tensor = Where(condition, positions(1), positions(2)),
                    .moved_by = node.Label()};
  const Tensor constants = Where(condition, numbers(1), numbers(2));
  if (!constants.Any().As<bool>()) return chosen;
  return ScaleAndShift(chosen, 1, constants);
}

std::optional<GraphValue> Translator::TryReflectInput(const GraphNode& node, const GraphValue& x) {
  const int time_axis = TimeAxis(x);
  if (node.Text("mode", "") != "reflect" || time_axis == kNoAxis) return std::nullopt;
  const auto [before, after] = PaddingOf(node)[time_axis];
  if (before < 0 || after < 0 || before + after == 0) return std::nullopt;
  const Frames frames = FramesOf(x, time_axis, {});
  frames.RequireOrder();
  const Frames::Bands columns = frames.SplitIntoBands();
  const WindowAxis time{.pad_before = static_cast<int>(before),
                        .pad_after = static_cast<int>(after)};
  const int layer = draft_.Add({.marker = DraftLayer::kReflection,
                                .inputs = {frames.Gather(columns.sources)},
                                .window = WindowShape{time}});
  GraphValue result = frames.Place(layer, columns, {});
  Require(result.tensor.Shape() == Pad(node, 0).Shape(), "it reflects along several axes");
  return result;
}

GraphValues Translator::Move(const GraphNode& node, const GraphValues& inputs) {
  GraphNode on_positions = node;
  for (size_t index = 0; index < inputs.size(); ++index) {
    if (node.Type() != "Concat") {
      Require(inputs[index].IsConstant() == (index > 0), "expected constants for its other inputs");
    } else if (inputs[index].IsConstant()) {
      on_positions.inputs[index] = ZeroPositions(node.Required(index));
    }
  }
  if (const std::optional<GraphValue> emphasized = TryPreemphasis(node, inputs))
    return {*emphasized};
  if (!inputs[0].IsConstant()) on_positions.inputs[0] = FramesTakenBy(node, inputs).tensor;
  const bool pads = node.Type() == "Pad";
  if (pads) {
    Require(node.Number("value", 2, 0) == 0, "it pads with a number other than zero");
    if (const std::optional<GraphValue> reflected = TryReflectInput(node, inputs[0]))
      return {*reflected};
  }

  GraphValues results;
  for (const Tensor& tensor :
       pads ? std::vector{Pad(node, kZeroPosition)} : EvaluateMove(on_positions)) {
    const bool picks = node.Type() == "Slice" || node.Type() == "Gather" ||
                       tensor.NumElements() != node.inputs[0].NumElements();
    results.push_back(
        {.kind = GraphValue::Kind::kPositions,
         .tensor = tensor,
         .moved_by = picks || inputs[0].moved_by.empty() ? node.Label() : inputs[0].moved_by});
  }
  if (node.Type() == "Concat" && std::ranges::any_of(inputs, HasNumbers))
    return {JoinConstants(node, inputs, results[0])};
  return results;
}

}  // namespace linnet
