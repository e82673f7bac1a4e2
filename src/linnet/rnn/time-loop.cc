#include "linnet/rnn/time-loop.h"

#include <algorithm>

#include "linnet/matrix/ops/launch.h"
#include "linnet/rnn/two-product-gru.h"
#include "linnet/rnn/whole-loop.h"

namespace linnet {
namespace {

/// The slots that one team takes through time.
struct Slots {
  int first;
  int end;

  /// Theirs of a step's rows, of which there must be some.
  template <typename View>
  View Of(View step_rows) const {
    return step_rows.Rows(first, std::min(end, step_rows.NumRows()) - first);
  }
};

/// Teams that take their own sequences never wait for each other, but each reads all the weights.
/// That pays if the weights stay in a core's cache, or if each team has many rows. Otherwise the
/// threads share each step's product.
void ForSlots(const TimeOrder& order, const LoopWeights& weights, Device device,
              FunctionRef<void(Slots)> work) {
  constexpr int64_t kCachedBytes = 1 << 20;
  constexpr int kManySlots = 16;
  constexpr int64_t kLeastBytesRead = 1 << 22;
  Backend& backend = device.GetBackend();
  const int64_t bytes = weights.recurrent->Bytes();
  int teams = std::min(backend.NumTeams(), order.NumSlots());
  if (bytes * order.NumRows() < kLeastBytesRead ||
      (bytes > kCachedBytes && order.NumSlots() < kManySlots * teams))
    teams = 1;
  if (teams <= 1) {
    work({0, order.NumSlots()});
    return;
  }
  backend.RunTasks(teams, [&](int team) {
    const Slots slots{order.FirstSlotOf(team, teams), order.FirstSlotOf(team + 1, teams)};
    if (slots.first < slots.end) work(slots);
  });
}

kernels::In Peepholes(const Operation& op, const Cell& cell, const LoopWeights& weights,
                      int cells) {
  return cell.kind == Cell::Kind::kPeepholeLstm ? op.In(weights.peepholes, 3, cells)
                                                : kernels::In{};
}

/// One step's rows of the LoopValues, and what they continue from.
template <typename View>
struct StepValues {
  View gates, previous, output, previous_state, state, unprojected;
};

template <typename View>
StepValues<View> ValuesAt(const TimeOrder& order, LoopSteps steps, int step, Slots slots,
                          const LoopValues<View>& values) {
  const int width = order.Width(step);
  return {
      slots.Of(values.gates.Rows(order.RowsBefore(step) - order.RowsBefore(steps.first), width)),
      slots.Of(order.Before(values.outputs, step)),
      slots.Of(order.Step(order.Steps(values.outputs), step)),
      slots.Of(steps.keep ? order.Before(values.states, step) : values.states.Rows(0, width)),
      slots.Of(steps.keep ? order.Step(order.Steps(values.states), step)
                          : values.states.Rows(0, width)),
      slots.Of(steps.keep ? order.Step(values.unprojected, step)
                          : values.unprojected.Rows(0, width))};
}

/// `recurrent` is work space in the shape of the gates.
void StepForward(const Cell& cell, const LoopWeights& weights, const StepValues<MatrixView>& at,
                 MatrixView recurrent) {
  if (cell.HasTwoProducts()) {
    TwoProductGruForward(cell, weights, at.previous, at.gates, at.state, at.output);
    return;
  }
  const int width = at.gates.NumRows();
  const int gate_cols = at.gates.NumCols();
  const int cells = gate_cols / cell.NumGates();
  const MatrixView cell_output = weights.projection != nullptr ? at.unprojected : at.output;
  weights.recurrent->MultiplyAddBias(at.previous, weights.recurrent_bias, recurrent);

  const Operation op("CellForward", cell_output);
  kernels::CellForward args{.cell = cell,
                            .gates = op.Out(at.gates, width, gate_cols),
                            .recurrent = op.In(recurrent, width, gate_cols),
                            .peepholes = Peepholes(op, cell, weights, cells),
                            .output = op.Out(cell_output, width, cells)};
  if (cell.HasRecurrentDiff()) args.previous_output = op.In(at.previous);
  if (cell.CarriesState()) args.previous_state = op.In(at.previous_state);
  if (cell.WritesState()) args.state = op.Out(at.state);
  op.Run(args, cell.NumGates());

  if (weights.projection != nullptr) weights.projection->Multiply(cell_output, at.output);
}

struct StepDiffs {
  MatrixView output, previous, state, gates, recurrent;
  MatrixView scratch;  // A column for each cell.
};

void StepBackward(const Cell& cell, const LoopWeights& weights,
                  const StepValues<ConstMatrixView>& at, const StepDiffs& diff) {
  if (cell.HasTwoProducts()) {
    TwoProductGruBackward(cell, weights, at.previous, at.gates, diff.output, diff.scratch,
                          diff.gates, diff.previous);
    return;
  }
  const int width = at.gates.NumRows();
  const int gate_cols = at.gates.NumCols();
  const int cells = gate_cols / cell.NumGates();
  const MatrixView output_diff = weights.projection != nullptr ? diff.scratch : diff.output;
  if (weights.projection != nullptr) weights.projection->Multiply(diff.output, output_diff);

  const Operation op("CellBackward", output_diff);
  kernels::CellBackward args{.cell = cell,
                             .gates = op.In(at.gates, width, gate_cols),
                             .peepholes = Peepholes(op, cell, weights, cells),
                             .output_diff = op.In(output_diff, width, cells),
                             .gates_diff = op.Out(diff.gates, width, gate_cols),
                             .recurrent_diff = op.Out(diff.recurrent, width, gate_cols)};
  if (cell.WritesState()) args.state = op.In(at.state);
  if (cell.CarriesState()) {
    args.previous_state = op.In(at.previous_state);
    args.state_diff = op.Out(diff.state);
  }
  if (cell.HasRecurrentDiff()) {
    args.previous_output = op.In(at.previous);
    args.previous_output_diff = op.Out(diff.previous);
  }
  op.Run(args, cell.NumGates());

  weights.recurrent->Multiply(diff.recurrent, diff.previous, Write::kAdd);
}

}  // namespace

LoopSteps StepsFrom(int first, const TimeOrder& order, bool keep, Device device) {
  constexpr int kRows = 256;
  if (keep || device.IsGpu()) return {first, order.NumSteps(), keep};
  int end = first + 1;
  while (end < order.NumSteps() && order.RowsBefore(end + 1) - order.RowsBefore(first) <= kRows)
    ++end;
  return {first, end, keep};
}

void TimeLoopForward(const Cell& cell, const TimeOrder& order, LoopSteps steps,
                     const LoopWeights& weights, const LoopValues<MatrixView>& values,
                     MatrixBuffer& scratch) {
  if (steps.end - steps.first == order.NumSteps() &&
      TryWholeLoopForward(cell, order, steps.keep, weights, values))
    return;
  const MatrixView products =
      scratch.Resize(order.NumSlots(), values.gates.NumCols(), values.gates);
  ForSlots(order, weights, products.GetDevice(), [&](Slots slots) {
    for (int step = steps.first; step < steps.end && order.Width(step) > slots.first; ++step) {
      StepForward(cell, weights, ValuesAt(order, steps, step, slots, values),
                  slots.Of(products.Rows(0, order.Width(step))));
    }
  });
}

void TimeLoopBackward(Cell cell, const TimeOrder& order, const LoopWeights& weights,
                      const LoopValues<ConstMatrixView>& values, const LoopDiffs& diffs,
                      MatrixBuffer& scratch) {
  if (TryWholeLoopBackward(cell, order, weights, values, diffs)) return;
  const LoopSteps steps{0, order.NumSteps(), /*keep=*/true};
  const MatrixView work =
      scratch.Resize(order.NumSlots(), values.gates.NumCols() / cell.NumGates(), values.gates);
  Cell last_cell = cell;
  last_cell.output_diff_clip = 0;
  ForSlots(order, weights, work.GetDevice(), [&](Slots slots) {
    for (int step = steps.end - 1; step >= 0; --step) {
      const int width = order.Width(step);
      if (width <= slots.first) continue;
      StepBackward(step == steps.end - 1 ? last_cell : cell, weights,
                   ValuesAt(order, steps, step, slots, values),
                   {slots.Of(order.Step(order.Steps(diffs.outputs), step)),
                    slots.Of(order.Before(diffs.outputs, step)),
                    slots.Of(diffs.states.Rows(0, width)), slots.Of(order.Step(diffs.gates, step)),
                    slots.Of(order.Step(diffs.recurrent, step)), slots.Of(work.Rows(0, width))});
    }
  });
}

}  // namespace linnet
