// A graph cuts its table of positions to the length, but a model needs the whole table. These only
// keep it at hand: the translation compares it with the values that reach the frames.
#include <algorithm>
#include <set>

#include "linnet/interop/onnx/import/evaluate.h"
#include "linnet/interop/onnx/import/length-use.h"

namespace linnet {
namespace {

/// For table[first:end], in which only the end of one axis varies.
Tensor RowsOfSlicedTable(const GraphNode& node, const std::vector<LengthUse>& inputs) {
  constexpr size_t kEnds = 2;
  for (size_t input = 0; input < inputs.size(); ++input) {
    if (inputs[input].Varies() != (input == kEnds)) return {};
  }
  Sizes ends = node.Ints("ends", kEnds);
  std::vector<size_t> varying;
  for (size_t k = 0; k < ends.size(); ++k) {
    if (inputs[kEnds].VariesAt(k)) varying.push_back(k);
  }
  if (varying.size() != 1) return {};
  const size_t k = varying[0];
  ends[k] = INT64_MAX;
  GraphNode uncut = node;
  uncut.inputs[kEnds] = Tensor::Of(ends, Device::Cpu());
  const Tensor whole = EvaluateMove(uncut)[0];
  if (whole.NumElements() == 0) return {};
  const std::vector<int> axes = CheckedAxes(node.Ints("axes", 3), whole.Rank());
  return RowsAlong(whole, k < axes.size() ? axes[k] : static_cast<int>(k));
}

/// For table[first + frame numbers].
Tensor RowsOfIndexedTable(const GraphNode& node, const std::vector<LengthUse>& inputs) {
  if (inputs[0].Varies() || inputs[1].Summary().kind != LengthTerm::Kind::kIndex) return {};
  const Tensor rows = RowsAlong(node.inputs[0], node.Axis(0, node.inputs[0].Rank()));
  const int64_t first = node.inputs[1].ToVector<int64_t>()[0];
  return first >= 0 ? rows.Narrow(0, first, rows.Size(0) - first) : Tensor();
}

/// The rows after a node that gets a part of them as its input `place`.
Tensor RowsPassedOn(const GraphNode& node, const std::vector<LengthUse>& inputs, size_t place) {
  static const std::set<std::string> rearranging = {"Dropout", "Expand",    "Identity", "Reshape",
                                                    "Squeeze", "Transpose", "Unsqueeze"};
  const Tensor& rows = inputs[place].table->rows;
  if (rearranging.contains(node.Type())) return place == 0 ? rows : Tensor();
  if (!WorksOnElements(node)) return {};
  GraphNode on_rows = node;
  for (size_t input = 0; input < inputs.size(); ++input) {
    const Tensor& other = node.inputs[input];
    if (input == place || !other.Defined()) continue;
    if (inputs[input].Varies() || other.NumElements() != 1) return {};
    on_rows.inputs[input] = other.Reshape({});
  }
  on_rows.inputs[place] = rows;
  const Tensor result = Evaluate(on_rows)[0];
  return result.Shape() == rows.Shape() ? result : Tensor();
}

}  // namespace

std::shared_ptr<const PositionTable> FollowTable(const GraphNode& node,
                                                 const std::vector<LengthUse>& inputs,
                                                 const Tensor& result) {
  if (result.NumElements() == 0) return nullptr;
  PositionTable table{.horizon = 0};
  for (size_t input = 0; input < inputs.size(); ++input) {
    const LengthUse& use = inputs[input];
    if (use.table) {
      table.rows = RowsPassedOn(node, inputs, input);
    } else if (use.Summary().kind == LengthTerm::Kind::kUnknown) {
      return nullptr;
    }
    table.horizon = std::max(table.horizon, use.table ? use.table->horizon : use.RowsToHorizon());
  }
  if (node.Type() == "Slice") table.rows = RowsOfSlicedTable(node, inputs);
  if (node.Type() == "Gather") table.rows = RowsOfIndexedTable(node, inputs);
  return table.rows.Defined() ? std::make_shared<PositionTable>(table) : nullptr;
}

}  // namespace linnet
