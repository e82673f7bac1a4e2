#include "linnet/interop/onnx/import/translator.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "linnet/interop/onnx/import/evaluate.h"
#include "linnet/interop/onnx/import/recurrent.h"
#include "linnet/tensor/tensor-impl.h"

namespace linnet {

using Kind = GraphValue::Kind;

namespace {

/// A size or a frame's number may say where the frames go, but a model cannot compute with it.
void RequireUnderstoodLengths(const GraphNode& node, const GraphValues& inputs) {
  constexpr size_t kSequenceLengths = 4;
  for (size_t index = 0; index < inputs.size(); ++index) {
    const LengthTerm term = inputs[index].length.Summary();
    Require(
        term.kind != LengthTerm::Kind::kUnknown,
        "it depends on the length through {}, in a way that Linnet cannot follow to every length",
        term.obstacle);
    const bool is_place =
        OnlyMoves(node.Type()) || (IsRecurrent(node.Type()) && index == kSequenceLengths);
    Require(is_place || !term.Counts(),
            "it computes with the length or the frames' numbers, and Linnet's components do not");
  }
}

GraphValues MovedCellStates(const GraphNode& node) {
  GraphValues results;
  for (const Tensor& tensor : EvaluateMove(node))
    results.push_back({.kind = Kind::kCellState, .tensor = tensor});
  return results;
}

}  // namespace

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

int64_t Translator::RowsToShow(const GraphNode& node, const GraphValues& inputs) {
  double horizon = 0;
  for (const GraphValue& input : inputs) {
    if (input.length.table) horizon = std::max(horizon, input.length.table->horizon);
    if (input.length.Summary().kind == LengthTerm::Kind::kUnknown) continue;
    for (const LengthTerm& term : input.length.terms) {
      // A Reshape's sizes only say again how many elements there are.
      const double own = node.Type() == "Reshape" ? term.threshold : term.Horizon();
      horizon = std::max(horizon, term.InRows(own));
    }
  }
  return 2 * static_cast<int64_t>(std::ceil(std::min<double>(horizon, INT32_MAX)));
}

GraphValue Translator::Shape(const GraphNode& node, const GraphValue& x) const {
  const Tensor sizes = Evaluate(node)[0];
  if (!any_length_ || x.kind == Kind::kCellState) return {.tensor = sizes};
  const int rank = x.tensor.Rank();
  std::vector<bool> varies(rank);
  if (x.kind == Kind::kScores) {
    varies[rank - 2] = true;
    varies[rank - 1] = true;
  } else {
    varies = AxesThatVary(draft_, x.tensor);
  }
  const int64_t start = node.Int("start", 0);
  const auto first =
      varies.begin() + std::clamp<int64_t>(start < 0 ? start + rank : start, 0, rank);
  return {.tensor = sizes,
          .length = LengthUse::OfSizes(sizes, {first, first + sizes.NumElements()})};
}

GraphValues Translator::Visit(const GraphNode& node, const GraphValues& inputs) {
  if (node.Type() == "Shape") return {Shape(node, inputs[0])};
  if (node.Type() == "CastLike" && inputs[0].IsConstant())
    return {{.tensor = node.Required(0).To(DType::kFloat32), .length = inputs[0].length}};
  draft_.SetOrigin(node.Label(), node.Module());
  // A branch may move the cell state on its way out of the graph, together with the output.
  if (OnlyMoves(node.Type()) && std::ranges::count(inputs, Kind::kCellState, &GraphValue::kind) > 0)
    return MovedCellStates(node);
  for (const GraphValue& input : inputs) {
    Require(input.kind != Kind::kCellState,
            "it uses an LSTM's last cell state, and Linnet's layers give only their outputs");
    if (input.kind == Kind::kPositions) RequireRows(input, RowsToShow(node, inputs));
  }
  const bool on_scores = std::ranges::count(inputs, Kind::kScores, &GraphValue::kind) > 0;
  if (!on_scores) {
    if (const std::optional<GraphValue> sum = TryAddPositions(node, inputs)) return {*sum};
  }
  GraphValues results =
      on_scores ? GraphValues{ContinueScores(node, inputs)} : Translate(node, inputs);
  // This comes last, as the translation can often say more exactly what is wrong.
  RequireUnderstoodLengths(node, inputs);
  return results;
}

GraphValues Translator::Translate(const GraphNode& node, const GraphValues& inputs) {
  static const std::set<std::string> arithmetic = {"Add", "Sub", "Mul",  "Div",
                                                   "Max", "Min", "PRelu"};
  const std::string& type = node.Type();
  const GraphValue& x = inputs[0];
  if (OnlyMoves(type)) return Move(node, inputs);
  if (arithmetic.contains(type)) return {Arithmetic(node, inputs)};
  if (type == "Sum" || type == "Mean") return {SumOfAll(node, inputs)};
  if (type == "CastLike" && IsFloating(node.Required(1).Type())) return {x};
  if (type == "CastLike" && !inputs.back().IsConstant()) return {x};
  if (type == "Where" && x.IsConstant()) return {Choose(node, inputs)};
  if (type == "MatMul" && x.IsConstant()) return {ProductFromLeft(node, inputs.back())};
  Require(!x.IsConstant(), "expected the frames as its first input");
  if (IsRecurrent(type)) return Recurrent(node, inputs);
  if (type == "MatMul" && !inputs.back().IsConstant()) return {StartScores(x, inputs.back())};
  Require(std::all_of(inputs.begin() + 1, inputs.end(), std::mem_fn(&GraphValue::IsConstant)),
          "expected constants for its other inputs");

  return {WithConstants(node, x)};
}

GraphValue Translator::WithConstants(const GraphNode& node, const GraphValue& x) {
  static const std::set<std::string> reductions = {
      "GlobalAveragePool", "GlobalMaxPool", "ReduceL2",       "ReduceMax",
      "ReduceMean",        "ReduceSum",     "ReduceSumSquare"};
  const std::string& type = node.Type();
  if (type == "Cast" && IsFloating(OnnxType(node.Int("to", 0)))) return x;
  if (type == "MatMul" || type == "Gemm") return Product(node, x);
  if (type == "Conv" || type == "MaxPool" || type == "AveragePool") return Windows(node, x);
  if (type == "Softmax" || type == "LogSoftmax") return Softmax(node, x);
  if (type == "LayerNormalization" || type == "RMSNormalization") return LayerNorm(node, x);
  if (type == "InstanceNormalization") return InstanceNorm(node, x);
  if (type == "GroupNormalization") return GroupNorm(node, x);
  if (type == "LpNormalization") return LpNorm(node, x);
  if (type == "BatchNormalization") return BatchNorm(node, x);
  if (reductions.contains(type)) return Reduce(node, x);
  if (const std::optional<GraphValue> result = TryFunction(node, x)) return *result;
  Require(!AreAllState(x.tensor),
          "it computes with an input other than the first; --set gives that a value");
  throw UnknownOperation();
}

}  // namespace linnet
