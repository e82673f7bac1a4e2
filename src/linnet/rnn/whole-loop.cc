#include "linnet/rnn/whole-loop.h"

#include <limits>

#include "linnet/matrix/ops/launch.h"
#include "linnet/matrix/recurrent-kernels.h"

namespace linnet {
namespace {

RecurrentKernels* KernelsFor(const Cell& cell, ConstMatrixView like) {
  const bool offered = like.Type() == DataType::kFloat && !cell.HasTwoProducts();
  return offered ? like.GetDevice().GetBackend().Recurrent() : nullptr;
}

bool LoopPays(const Cell& cell, const TimeOrder& order, const LoopWeights& weights,
              ConstMatrixView gates) {
  // Loading the weights costs about as much as a step, and folding a projection as several.
  const int fewest_steps = weights.projection != nullptr ? 8 : 2;
  RecurrentKernels* kernels = KernelsFor(cell, gates);
  // The kernel counts elements in 32 bits.
  return kernels != nullptr && order.NumSteps() >= fewest_steps &&
         int64_t{order.NumSlots() + order.NumRows()} * gates.NumCols() <
             std::numeric_limits<int>::max() &&
         kernels->LoopFits(cell, gates.NumCols() / cell.NumGates());
}

/// Null if the view is empty. It must otherwise be dense, and of this size.
float* Floats(const Operation& op, ConstMatrixView view, int rows, int cols) {
  if (view.Empty()) return nullptr;
  Require(view.IsDense(), "a recurrent kernel cannot take a view with gaps between its rows");
  return static_cast<float*>(const_cast<void*>(op.In(view, rows, cols).data));
}

/// With the projection multiplied into the recurrent weights, a step has one product.
void FoldProjection(const LoopWeights& weights) {
  const ConstMatrixView recurrent = weights.recurrent->Original();
  const ConstMatrixView projection = weights.projection->Original();
  MultiplyUnpacked(recurrent, projection, Transpose::kNo, {},
                   weights.folded->Resize(recurrent.NumRows(), projection.NumCols(), recurrent));
}

/// Checks the matrices of a LoopCall as it fills them in.
class LoopLaunch {
 public:
  LoopLaunch(const Cell& cell, const TimeOrder& order, const LoopWeights& weights,
             ConstMatrixView gates)
      : op_("TimeLoop", gates), order_(order), device_(gates.GetDevice()) {
    const int cells = gates.NumCols() / cell.NumGates();
    const int32_t* schedule =
        op_.Indices(order.schedule.View(), 1 + order.NumSteps() + order.NumSlots());
    call = {.cell = cell,
            .has_initial_outputs = weights.projection == nullptr,
            .cells = cells,
            .slots = order.Width(0),
            .steps = order.NumSteps(),
            .rows = order.NumRows(),
            .initial_rows = order.NumSlots(),
            .rows_before = schedule + 1,
            .lengths = schedule + 1 + order.NumSteps(),
            .weights = Floats(op_, Folded(weights), gates.NumCols(), cells),
            .bias = Floats(op_, weights.recurrent_bias, 1, gates.NumCols()),
            .peepholes = Floats(op_, weights.peepholes, 3, cells)};
    call.gates = Steps(gates, cell.NumGates());
  }

  float* Steps(ConstMatrixView rows, int blocks = 1) const {
    return Floats(op_, rows, order_.NumRows(), blocks * call.cells);
  }
  float* Slots(ConstMatrixView rows) const {
    return Floats(op_, rows, order_.NumSlots(), call.cells);
  }
  float* History(ConstMatrixView rows) const {
    float* initial =
        Floats(op_, rows, order_.NumSlots() + (call.keep ? order_.NumRows() : 0), call.cells);
    return initial != nullptr ? initial + int64_t{order_.NumSlots()} * call.cells : nullptr;
  }

  void Run() const {
    const ProfileScope scope("TimeLoop", device_);
    device_.GetBackend().Recurrent()->Run(call);
  }

  LoopCall call;

 private:
  static ConstMatrixView Folded(const LoopWeights& weights) {
    return weights.projection != nullptr ? weights.folded->View() : weights.recurrent->Original();
  }

  Operation op_;
  const TimeOrder& order_;
  Device device_;
};

}  // namespace

bool TryWholeLoopForward(const Cell& cell, const TimeOrder& order, bool keep,
                         const LoopWeights& weights, const LoopValues<MatrixView>& values) {
  if (!LoopPays(cell, order, weights, values.gates)) return false;
  if (weights.projection != nullptr) FoldProjection(weights);
  LoopLaunch loop(cell, order, weights, values.gates);
  loop.call.keep = keep;
  loop.call.states = loop.History(values.states);
  const MatrixView outputs = order.Steps(values.outputs);
  if (weights.projection == nullptr) {
    loop.call.outputs = loop.Steps(outputs);
    loop.Run();
    return true;
  }
  // The initial outputs are projected already, so they enter through the first step's gates.
  weights.recurrent->Multiply(order.Before(values.outputs, 0), order.Step(values.gates, 0),
                              Write::kAdd);
  MatrixBuffer unkept;
  const MatrixView unprojected =
      keep ? values.unprojected : unkept.Resize(order.NumRows(), loop.call.cells, outputs);
  loop.call.outputs = loop.Steps(unprojected);
  loop.Run();
  weights.projection->Multiply(unprojected, outputs);
  return true;
}

bool TryWholeLoopBackward(const Cell& cell, const TimeOrder& order, const LoopWeights& weights,
                          const LoopValues<ConstMatrixView>& values, const LoopDiffs& diffs) {
  if (!LoopPays(cell, order, weights, values.gates)) return false;
  LoopLaunch loop(cell, order, weights, values.gates);
  loop.call.backward = loop.call.keep = true;
  loop.call.states = loop.History(values.states);
  loop.call.states_diff = loop.Slots(diffs.states);
  loop.call.gates_diff = loop.Steps(diffs.gates, cell.NumGates());
  loop.call.recurrent_diff = loop.Steps(diffs.recurrent, cell.NumGates());
  if (weights.projection == nullptr) {
    loop.call.outputs = loop.History(values.outputs);
    loop.call.outputs_diff = loop.History(diffs.outputs);
    loop.Run();
    return true;
  }
  MatrixBuffer scratch;
  weights.projection->Multiply(order.Steps(diffs.outputs), scratch.ResizeLike(values.unprojected));
  loop.call.outputs_diff = loop.Steps(scratch);
  loop.Run();
  // The projection's gradient needs the total derivatives, which the folded loop never formed.
  weights.recurrent->Multiply(diffs.recurrent, scratch.ResizeLike(order.Steps(diffs.outputs)));
  order.next.Gather(scratch, diffs.outputs, Write::kAdd);
  return true;
}

bool RunsSingleFrames(const Cell& cell, const TimeOrder& order, const LoopWeights& weights,
                      ConstMatrixView in) {
  // Each stream reads all the weights again.
  constexpr int kMostStreams = 8;
  return order.IsOneFrameEach() && order.NumRows() <= kMostStreams &&
         weights.projection == nullptr && KernelsFor(cell, in) != nullptr;
}

void RunSingleFrame(const Cell& cell, const LoopWeights& weights, const SingleFrame& frame) {
  const Operation op("SingleFrame", frame.out);
  const int streams = frame.out.NumRows();
  const int cells = frame.out.NumCols();
  const int gates = cell.NumGates() * cells;
  const int inputs = frame.in.NumCols();
  const ProfileScope scope("SingleFrame", frame.out.GetDevice());
  KernelsFor(cell, frame.out)
      ->Run(FrameCall{.cell = cell,
                      .streams = streams,
                      .inputs = inputs,
                      .cells = cells,
                      .in = static_cast<const float*>(op.In(frame.in, streams, inputs).data),
                      .in_stride = frame.in.Stride(),
                      .input_weights = Floats(op, frame.input_weights, gates, inputs),
                      .recurrent_weights = Floats(op, weights.recurrent->Original(), gates, cells),
                      .input_bias = Floats(op, frame.input_bias, 1, gates),
                      .recurrent_bias = Floats(op, weights.recurrent_bias, 1, gates),
                      .peepholes = Floats(op, weights.peepholes, 3, cells),
                      .previous_output = Floats(op, frame.previous_output, streams, cells),
                      .previous_state = Floats(op, frame.previous_state, streams, cells),
                      .out = static_cast<float*>(op.Out(frame.out).data),
                      .out_stride = frame.out.Stride(),
                      .next_output = Floats(op, frame.next_output, streams, cells),
                      .next_state = Floats(op, frame.next_state, streams, cells)});
}

}  // namespace linnet
