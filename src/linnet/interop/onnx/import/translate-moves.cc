// Nodes that only move elements. They move positions in the same way, and add no layer.
#include <algorithm>

#include "linnet/interop/onnx/import/evaluate.h"
#include "linnet/interop/onnx/import/translator.h"

namespace linnet {
namespace {

/// Whether a Slice's bound is a place that is counted from the end, or else from the start.
bool CountsFrom(bool the_end, int64_t bound) {
  constexpr int64_t kUnlimited = 1 << 30;
  return the_end ? bound < 0 && bound > -kUnlimited : bound >= 0 && bound < kUnlimited;
}

}  // namespace

/// An example cannot tell "the first 40 frames" from "all but the last 8", or from all.
void Translator::RequireCutsFromEnds(const GraphNode& node, const GraphValues& inputs) const {
  const std::string& type = node.Type();
  if (!any_length_ || (type != "Slice" && type != "Gather")) return;
  const int time_axis = TimeAxis(inputs[0]);
  const int rank = node.Required(0).Rank();
  const auto is_fixed = [&](size_t input, size_t element) {
    return input >= inputs.size() || !inputs[input].length.VariesAt(element);
  };
  bool picks_frames =
      type == "Gather" && node.Axis(0, rank) == time_axis && !inputs[1].length.Varies();
  if (type == "Slice") {
    const Sizes starts = node.Ints("starts", 1);
    const Sizes ends = node.Ints("ends", 2);
    const Sizes steps = node.Ints("steps", 4);
    const std::vector<int> axes = CheckedAxes(node.Ints("axes", 3), rank);
    for (size_t k = 0; k < std::min(starts.size(), ends.size()); ++k) {
      const int axis = k < axes.size() ? axes[k] : static_cast<int>(k);
      if (axis != time_axis) continue;
      const bool backwards = k < steps.size() && steps[k] < 0;
      picks_frames = (is_fixed(1, k) && CountsFrom(/*the_end=*/!backwards, starts[k])) ||
                     (is_fixed(2, k) && CountsFrom(/*the_end=*/backwards, ends[k]));
    }
  }
  Require(!picks_frames,
          "it takes a fixed number of frames, and Linnet can only drop a fixed number");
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
      Require(!node.Required(index).Any().As<bool>(),
              "it joins constants other than zeros to the frames");
      on_positions.inputs[index] = Tensor::Full(Bounded(node.inputs[index].Shape()), kZeroPosition,
                                                DType::kInt64, Device::Cpu());
    }
  }
  RequireCutsFromEnds(node, inputs);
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
  return results;
}

}  // namespace linnet
