#include "linnet/interop/onnx/import/translator.h"

#include <algorithm>
#include <set>

#include "linnet/interop/onnx/import/evaluate.h"
#include "linnet/interop/onnx/import/recurrent.h"
#include "linnet/tensor/tensor-impl.h"

namespace linnet {

using Kind = GraphValue::Kind;

Frames Translator::FramesOf(const GraphValue& value, int time_axis,
                            const std::vector<int>& last_axes) {
  Frames frames(draft_, value, time_axis, last_axes);
  // With fewer rows, time could not be told from the other axes.
  constexpr int kFewestRows = 4;
  const auto has_frames = [&](const Source& source) {
    return source.layer != Source::kZeros && !draft_[source.layer].pooled;
  };
  if (any_length_ && frames.NumRows() < kFewestRows &&
      std::ranges::any_of(frames.AllSources(), has_frames)) {
    throw ExampleTooShort("it gets only a few of the frames{}",
                          value.moved_by.empty() ? "" : ", after " + value.moved_by);
  }
  uses_caches_ = uses_caches_ || frames.HasState();
  return frames;
}

Frames Translator::FramesOf(const GraphValue& value, const std::vector<int>& last_axes) {
  return FramesOf(value, TimeAxisOf(draft_, value.tensor, last_axes), last_axes);
}

Frames Translator::WithinFrames(const GraphValue& value, const std::vector<int>& last_axes) {
  const int time_axis = TimeAxis(value);
  Require(std::ranges::count(last_axes, time_axis) == 0,
          "it works along time, and Linnet's works within a frame");
  return FramesOf(value, time_axis, last_axes);
}

void Translator::RequireRows(const GraphValue& value, int64_t rows) const {
  if (!any_length_ || rows == 0) return;
  const int axis = TimeAxis(value);
  if (axis != kNoAxis && value.tensor.Size(axis) < rows)
    throw ExampleTooShort("what it does shows only from {} frames on", rows);
}

GraphValues Translator::Visit(const GraphNode& node, const GraphValues& inputs) {
  draft_.SetOrigin(node.Label());
  const int64_t threshold = std::ranges::max(inputs, {}, &GraphValue::threshold).threshold;
  for (const GraphValue& input : inputs) {
    Require(input.kind != Kind::kLastState,
            "it uses a recurrent layer's last state, and Linnet's give only their outputs");
    if (input.kind == Kind::kPositions) RequireRows(input, 2 * threshold);
  }
  if (std::ranges::count(inputs, Kind::kScores, &GraphValue::kind) > 0)
    return {ContinueScores(node, inputs)};
  return Translate(node, inputs);
}

GraphValues Translator::Translate(const GraphNode& node, const GraphValues& inputs) {
  static const std::set<std::string> arithmetic = {"Add", "Sub", "Mul",  "Div",
                                                   "Max", "Min", "PRelu"};
  const std::string& type = node.Type();
  const GraphValue& x = inputs[0];
  if (OnlyMoves(type)) return Move(node, inputs);
  if (arithmetic.contains(type)) return {Arithmetic(node, inputs)};
  if (type == "CastLike" && !inputs.back().IsConstant())
    return {x.IsConstant() ? GraphValue{.tensor = node.Required(0).To(DType::kFloat32)} : x};
  Require(!x.IsConstant(), "expected the frames as its first input");
  if (IsRecurrent(type)) return Recurrent(node, inputs);
  if (type == "MatMul" && !inputs.back().IsConstant()) return {StartScores(x, inputs.back())};
  Require(std::all_of(inputs.begin() + 1, inputs.end(), std::mem_fn(&GraphValue::IsConstant)),
          "expected constants for its other inputs");

  if (type == "Cast" && IsFloating(OnnxType(node.Int("to", 0)))) return {x};
  if (type == "MatMul" || type == "Gemm") return {Product(node, x)};
  if (type == "Conv" || type == "MaxPool" || type == "AveragePool") return {Windows(node, x)};
  if (type == "Softmax" || type == "LogSoftmax") return {Softmax(node, x)};
  if (type == "LayerNormalization" || type == "RMSNormalization") return {LayerNorm(node, x)};
  if (type == "InstanceNormalization") return {InstanceNorm(node, x)};
  if (type == "BatchNormalization") return {BatchNorm(node, x)};
  if (type.starts_with("Reduce") || type.starts_with("Global")) return {Reduce(node, x)};
  if (const std::optional<GraphValue> result = TryFunction(node, x)) return {*result};
  throw Error("Linnet has no component for this operation");
}

}  // namespace linnet
