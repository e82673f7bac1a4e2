#include "linnet/rnn/two-product-gru.h"

#include "linnet/matrix/ops/basic.h"

namespace linnet {
namespace {

template <typename View>
struct Gates {
  Gates(const Cell& cell, View all) : aslp(cell.kind == Cell::Kind::kAslpGru) {
    const int cells = all.NumCols() / 3;
    update = all.Cols(aslp ? 0 : cells, cells);
    reset = all.Cols(aslp ? cells : 0, cells);
    both = all.Cols(0, 2 * cells);
    candidate = all.Cols(2 * cells, cells);
  }

  bool aslp;
  View update, reset, both, candidate;
};

}  // namespace

void TwoProductGruForward(const Cell& cell, const LoopWeights& weights, ConstMatrixView previous,
                          MatrixView gates, MatrixView reset_output, MatrixView output) {
  const Gates g(cell, gates);
  weights.recurrent->Multiply(previous, g.both, Write::kAdd);
  Activate(BasicActivation::kSigmoid, g.both, g.both);
  MultiplyElements(g.reset, previous, reset_output);
  weights.candidate->Multiply(reset_output, g.candidate, Write::kAdd);
  Activate(BasicActivation::kTanh, g.candidate, g.candidate);
  const double sign = g.aslp ? 1 : -1;
  AddScaled(sign, g.candidate, -sign, previous, output);
  MultiplyElements(g.update, output, output);
  Add(g.aslp ? previous : g.candidate, output);
}

void TwoProductGruBackward(const Cell& cell, const LoopWeights& weights, ConstMatrixView previous,
                           ConstMatrixView gates, ConstMatrixView output_diff, MatrixView scratch,
                           MatrixView gates_diff, MatrixView previous_diff) {
  const Gates g(cell, gates);
  const Gates diff(cell, gates_diff);
  const double sign = g.aslp ? 1 : -1;
  AddScaled(sign, g.candidate, -sign, previous, diff.update);
  MultiplyElements(diff.update, output_diff, diff.update);

  // The output's derivative splits between the candidate and the previous output.
  MultiplyElements(g.update, output_diff, diff.candidate);
  if (!g.aslp) AddScaled(1, output_diff, -1, diff.candidate, diff.candidate);
  AddScaled(1, output_diff, -1, diff.candidate, scratch);
  Add(scratch, previous_diff);
  ActivateBackward(BasicActivation::kTanh, g.candidate, diff.candidate, diff.candidate);

  weights.candidate->Multiply(diff.candidate, scratch);
  MultiplyElements(scratch, previous, diff.reset);
  MultiplyElements(scratch, g.reset, previous_diff, Write::kAdd);
  ActivateBackward(BasicActivation::kSigmoid, g.both, diff.both, diff.both);
  weights.recurrent->Multiply(diff.both, previous_diff, Write::kAdd);
}

}  // namespace linnet
