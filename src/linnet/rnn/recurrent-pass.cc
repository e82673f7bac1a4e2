#include "linnet/rnn/recurrent-pass.h"

#include "linnet/matrix/ops/basic.h"
#include "linnet/rnn/whole-loop.h"

namespace linnet {
namespace {

LoopWeights ForLoop(const RecurrentWeights& weights,
                    const PackedMatrix& (Parameter::*packed)() const, MatrixBuffer& folded) {
  return {.recurrent = &(weights.recurrent.*packed)(),
          .projection = weights.projection.Empty() ? nullptr : &(weights.projection.*packed)(),
          .candidate = weights.candidate.Empty() ? nullptr : &(weights.candidate.*packed)(),
          .recurrent_bias = weights.recurrent_bias.Value(),
          .peepholes = weights.peepholes.Value(),
          .folded = &folded};
}

void Load(const RowMap& map, const MatrixBuffer* streams, MatrixView out) {
  if (streams == nullptr || streams->NumRows() == 0) {
    SetZero(out);
  } else {
    WithContext("the state of the streams", [&] { map.Gather(*streams, out); });
  }
}

void Store(const RowMap& map, ConstMatrixView from, MatrixBuffer& streams) {
  map.Gather(from, streams.Resize(map.NumRows(), from.NumCols(), from));
}

template <typename View>
View Dynamic(const RecurrentWeights& weights, View input) {
  return input.Cols(0, weights.input.NumCols());
}

template <typename View>
View Static(const RecurrentWeights& weights, View input) {
  return input.Cols(weights.input.NumCols(), weights.static_input.NumCols());
}

void ForwardOneFrame(const Cell& cell, const RecurrentWeights& weights,
                     const LoopWeights& loop_weights, ConstMatrixView in, RecurrentState* state,
                     MatrixView out) {
  SingleFrame frame{.in = in,
                    .input_weights = weights.input.Value(),
                    .input_bias = weights.input_bias.Value(),
                    .out = out};
  if (state != nullptr) {
    frame.previous_output = state->output;
    frame.previous_state = state->cell;
    frame.next_output = state->spare.ResizeLike(out);
    // A state of another size stays, for the check to refuse.
    if (cell.CarriesState())
      frame.next_state =
          state->cell.NumRows() > 0 ? state->cell.View() : state->cell.ResizeLike(out);
  }
  WithContext("the state of the streams", [&] { RunSingleFrame(cell, loop_weights, frame); });
  if (state != nullptr) std::swap(state->output, state->spare);
}

}  // namespace

void RecurrentPass::Forward(const Cell& cell, const RecurrentWeights& weights,
                            const TimeOrder& order, Use use, ConstMatrixView in,
                            RecurrentState* state, MatrixView out) {
  const bool keep = use.keep_for_backward;
  const LoopWeights loop_weights = ForLoop(weights, &Parameter::Transposed, folded_);
  if (!keep && weights.static_input.Empty() && RunsSingleFrames(cell, order, loop_weights, in)) {
    ForwardOneFrame(cell, weights, loop_weights, in, state, out);
    return;
  }
  const int slots = order.NumSlots();
  const int rows = order.NumRows();
  const int gate_cols = weights.input.NumRows();
  const int cells = gate_cols / cell.NumGates();
  LoopValues<MatrixView> values{
      .outputs = outputs_.Resize(slots + rows, out.NumCols(), in),
      .states = states_.Resize(keep ? slots + rows : slots, cell.WritesState() ? cells : 0, in),
      .unprojected =
          unprojected_.Resize(keep ? rows : slots, weights.projection.Empty() ? 0 : cells, in)};

  if (rows == 0) {
    input_.Resize(0, in.NumCols(), in);
    gates_.Resize(0, gate_cols, in);
  }

  const bool carried = state != nullptr;
  Load(order.initial_from_streams, carried ? &state->output : nullptr,
       order.Initial(values.outputs));
  if (cell.CarriesState())
    Load(order.initial_from_streams, carried ? &state->cell : nullptr,
         order.Initial(values.states));

  for (LoopSteps steps{}; steps.end < order.NumSteps();) {
    steps = StepsFrom(steps.end, order, keep, in.GetDevice());
    const int first = order.RowsBefore(steps.first);
    const int count = order.RowsBefore(steps.end) - first;
    const MatrixView input = input_.Resize(count, in.NumCols(), in);
    order.from_batch.GatherFrom(first, in, input);
    values.gates = gates_.Resize(count, gate_cols, in);
    weights.input.Forward(Dynamic(weights, input), weights.input_bias.Value(), use.training,
                          values.gates);
    if (!weights.static_input.Empty()) {
      weights.static_input.Transposed().Multiply(Static(weights, input), values.gates, Write::kAdd);
    }
    TimeLoopForward(cell, order, steps, loop_weights, values, scratch_);
  }

  if (carried) {
    Store(order.streams_from_history, values.outputs, state->output);
    if (cell.CarriesState())
      Store(keep ? order.streams_from_history : order.streams_from_final, values.states,
            state->cell);
  }
  order.to_batch.Gather(order.Steps(values.outputs), out);
}

void RecurrentPass::Backward(const Cell& cell, const RecurrentWeights& weights,
                             const TimeOrder& order, ConstMatrixView out_diff,
                             RecurrentState* state_diff, Gradients& gradients,
                             bool with_input_diff) {
  const MatrixView gates_diff = gates_diff_.ResizeLike(gates_);
  const LoopDiffs diffs{
      .outputs = outputs_diff_.ResizeLike(outputs_),
      .states = states_diff_.Resize(order.NumSlots(), cell.CarriesState() ? states_.NumCols() : 0,
                                    out_diff),
      .gates = gates_diff,
      .recurrent = cell.HasRecurrentDiff() ? recurrent_diff_.ResizeLike(gates_) : gates_diff};

  const bool carried = state_diff != nullptr;
  Load(order.history_from_streams, carried ? &state_diff->output : nullptr, diffs.outputs);
  if (cell.CarriesState())
    Load(order.final_from_streams, carried ? &state_diff->cell : nullptr, diffs.states);
  order.from_batch.Gather(out_diff, order.Steps(diffs.outputs), Write::kAdd);
  TimeLoopBackward(cell, order, ForLoop(weights, &Parameter::Plain, folded_),
                   {gates_, outputs_, states_, unprojected_}, diffs, scratch_);
  if (carried) {
    Store(order.streams_from_initial, order.Initial(diffs.outputs), state_diff->output);
    if (cell.CarriesState()) Store(order.streams_from_initial, diffs.states, state_diff->cell);
  }

  if (with_input_diff) {
    const MatrixView input_diff = input_diff_.ResizeLike(input_);
    weights.input.Backward(gates_diff, Dynamic(weights, input_diff));
    if (!weights.static_input.Empty())
      weights.static_input.Backward(gates_diff, Static(weights, input_diff));
  }
  AddGradients(weights, order, diffs.recurrent, gradients);
}

void RecurrentPass::AddGradients(const RecurrentWeights& weights, const TimeOrder& order,
                                 ConstMatrixView recurrent_diff, Gradients& gradients) {
  const Parameter no_bias;
  const auto previous = [&](ConstMatrixView history) {
    order.previous.Gather(history, scratch_.Resize(order.NumRows(), history.NumCols(), history));
    return scratch_.View();
  };
  AddAffineGradients(Dynamic(weights, input_.View()), gates_diff_, weights.input,
                     weights.input_bias, gradients);
  AddAffineGradients(Static(weights, input_.View()), gates_diff_, weights.static_input, no_bias,
                     gradients);
  const int first_gates = weights.recurrent.NumRows();
  AddAffineGradients(order.Steps(states_.View()),
                     gates_diff_.View().Cols(first_gates, gates_diff_.NumCols() - first_gates),
                     weights.candidate, no_bias, gradients);
  AddAffineGradients(previous(outputs_), recurrent_diff.Cols(0, first_gates), weights.recurrent,
                     weights.recurrent_bias, gradients);
  AddAffineGradients(unprojected_, order.Steps(outputs_diff_.View()), weights.projection, no_bias,
                     gradients);

  const auto peepholes = gradients.Of(weights.peepholes);
  if (!peepholes) return;
  // The input and forget gates see the previous state, and the output gate the new one.
  const int cells = peepholes->NumCols();
  const ConstMatrixView old_states = previous(states_);
  for (int gate = 1; gate <= 3; ++gate) {
    AddColumnDots(gates_diff_.View().Cols(gate * cells, cells),
                  gate < 3 ? old_states : order.Steps(states_.View()),
                  peepholes->Rows(gate - 1, 1));
  }
}

void RecurrentPass::InputDiff(const TimeOrder& order, MatrixView in_diff, Write write) const {
  order.to_batch.Gather(input_diff_, in_diff, write);
}

}  // namespace linnet
