#include "linnet/matrix/time-loop.h"

#include "linnet/matrix/launch.h"
#include "linnet/matrix/two-product-gru.h"

namespace linnet {
namespace {

kernels::In Peepholes(const Operation& op, const Cell& cell, const LoopWeights& weights,
                      int cells) {
  return cell.kind == Cell::Kind::kPeepholeLstm ? op.In(weights.peepholes, 3, cells)
                                                : kernels::In{};
}

}  // namespace

void TimeLoopForward(const Cell& cell, const TimeOrder& order, LoopSteps steps,
                     const LoopWeights& weights, const LoopValues<MatrixView>& values,
                     MatrixBuffer& scratch) {
  const int gate_cols = values.gates.NumCols();
  const int cells = gate_cols / cell.NumGates();
  const MatrixView products = scratch.Resize(order.NumSlots(), gate_cols, values.gates);
  for (int step = steps.first; step < steps.end; ++step) {
    const int width = order.Width(step);
    const auto current = [&](MatrixView rows) {
      return steps.keep ? order.Step(rows, step) : rows.Rows(0, width);
    };
    const MatrixView gates =
        values.gates.Rows(order.RowsBefore(step) - order.RowsBefore(steps.first), width);
    const MatrixView state = current(steps.keep ? order.Steps(values.states) : values.states);
    const MatrixView previous = order.Before(values.outputs, step);
    const MatrixView output = order.Step(order.Steps(values.outputs), step);
    if (cell.HasTwoProducts()) {
      TwoProductGruForward(cell, weights, previous, gates, state, output);
      continue;
    }
    const MatrixView cell_output =
        weights.projection != nullptr ? current(values.unprojected) : output;
    const MatrixView recurrent = products.Rows(0, width);
    weights.recurrent->MultiplyAddBias(previous, weights.recurrent_bias, recurrent);

    const Operation op("CellForward", cell_output);
    kernels::CellForward args{.cell = cell,
                              .gates = op.Out(gates, width, gate_cols),
                              .recurrent = op.In(recurrent, width, gate_cols),
                              .peepholes = Peepholes(op, cell, weights, cells),
                              .output = op.Out(cell_output, width, cells)};
    if (cell.HasRecurrentDiff()) args.previous_output = op.In(previous);
    if (cell.CarriesState())
      args.previous_state = op.In(steps.keep ? order.Before(values.states, step) : state);
    if (cell.WritesState()) args.state = op.Out(state);
    op.Run(args);

    if (weights.projection != nullptr) weights.projection->Multiply(cell_output, output);
  }
}

void TimeLoopBackward(Cell cell, const TimeOrder& order, const LoopWeights& weights,
                      const LoopValues<ConstMatrixView>& values, const LoopDiffs& diffs,
                      MatrixBuffer& scratch) {
  const int gate_cols = values.gates.NumCols();
  const int cells = gate_cols / cell.NumGates();
  const float output_diff_clip = std::exchange(cell.output_diff_clip, 0);
  for (int step = order.NumSteps() - 1; step >= 0; --step) {
    const int width = order.Width(step);
    MatrixView output_diff = order.Step(order.Steps(diffs.outputs), step);
    if (weights.projection != nullptr) {
      const MatrixView unprojected =
          scratch.Resize(order.NumSlots(), cells, output_diff).Rows(0, width);
      weights.projection->Multiply(output_diff, unprojected);
      output_diff = unprojected;
    }
    const MatrixView previous_diff = order.Before(diffs.outputs, step);
    if (cell.HasTwoProducts()) {
      TwoProductGruBackward(cell, weights, order.Before(values.outputs, step),
                            order.Step(values.gates, step), output_diff,
                            scratch.ResizeLike(output_diff), order.Step(diffs.gates, step),
                            previous_diff);
      continue;
    }
    const MatrixView recurrent_diff = order.Step(diffs.recurrent, step);

    const Operation op("CellBackward", output_diff);
    kernels::CellBackward args{
        .cell = cell,
        .gates = op.In(order.Step(values.gates, step), width, gate_cols),
        .peepholes = Peepholes(op, cell, weights, cells),
        .output_diff = op.In(output_diff, width, cells),
        .gates_diff = op.Out(order.Step(diffs.gates, step), width, gate_cols),
        .recurrent_diff = op.Out(recurrent_diff, width, gate_cols)};
    if (cell.WritesState()) args.state = op.In(order.Step(order.Steps(values.states), step));
    if (cell.CarriesState()) {
      args.previous_state = op.In(order.Before(values.states, step));
      args.state_diff = op.Out(diffs.states.Rows(0, width));
    }
    if (cell.HasRecurrentDiff()) {
      args.previous_output = op.In(order.Before(values.outputs, step));
      args.previous_output_diff = op.Out(previous_diff);
    }
    op.Run(args);

    weights.recurrent->Multiply(recurrent_diff, previous_diff, Write::kAdd);
    cell.output_diff_clip = output_diff_clip;
  }
}

}  // namespace linnet
