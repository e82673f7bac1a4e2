// A constant that differs from frame to frame, and is added to them, is a table of positions.
#include "linnet/interop/onnx/import/translator.h"
#include "linnet/tensor/tensor-impl.h"

namespace linnet {

std::optional<GraphValue> Translator::TryAddPositions(const GraphNode& node,
                                                      const GraphValues& inputs) {
  if (node.Type() != "Add" || inputs.size() != 2) return std::nullopt;
  const GraphValue& x = inputs[inputs[0].IsConstant() ? 1 : 0];
  const GraphValue& constant = inputs[inputs[0].IsConstant() ? 0 : 1];
  // In a graph of one length, the constant is the whole table.
  if (!constant.IsConstant() || (any_length_ && !constant.length.table)) return std::nullopt;
  const Sizes& shape = x.tensor.Shape();
  if (constant.tensor.NumElements() == 1 ||
      BroadcastShapes(shape, constant.tensor.Shape()) != shape)
    return std::nullopt;
  const int time_axis = TimeAxis(x);
  Tensor added = constant.tensor;
  while (added.Rank() < x.tensor.Rank()) added = added.Unsqueeze(0);
  if (time_axis == kNoAxis || added.Size(time_axis) == 1) return std::nullopt;

  const Tensor rows = RowsAlong(added, time_axis);
  const Tensor table = any_length_ ? constant.length.table->rows : rows;
  if (Eq(table, table[0]).All().As<bool>()) return std::nullopt;
  Require(table.Size(0) >= rows.Size(0) && table.Narrow(0, 0, rows.Size(0)) == rows,
          "it adds a part of a table, but not one row after another from the first frame on");
  FramesOf(x, time_axis, {}).RequireOrder();

  // Each element of a frame learns which of the table's columns it gets.
  Sizes one_frame = added.Shape();
  one_frame[time_axis] = 1;
  const Tensor columns = Tensor::Range(table.Size(1), Device::Cpu()).View(one_frame);
  return MapColumns(
      {x}, {columns}, [&](const std::vector<int>& layers, const std::vector<Tensor>& picked) {
        // The graph does not say whether the table was learned, and most are made by a formula.
        return draft_.Add(
            {.marker = "<Positions>",
             .inputs = layers,
             .options = {{"<Size>", static_cast<int>(table.Size(0))}, {"<LearnRateCoef>", 0.0F}},
             .values = {{"table", table.IndexSelect(1, picked[0].ToVector<int64_t>())}}});
      });
}

}  // namespace linnet
