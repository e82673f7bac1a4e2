#pragma once

#include "linnet/matrix/cell.h"
#include "linnet/matrix/parameter.h"
#include "linnet/rnn/time-order.h"

namespace linnet {

/// One direction of a layer with D inputs, C cells of G gates, and H outputs. Only `input` and
/// `recurrent` are needed; the others may be empty.
struct RecurrentWeights {
  Parameter input;           // GC x D, less the static columns.
  Parameter static_input;    // GC x S, for the last S columns of the input.
  Parameter recurrent;       // GC x H.
  Parameter input_bias;      // 1 x GC.
  Parameter recurrent_bias;  // 1 x GC.
  Parameter peepholes;       // 3 x C.
  Parameter projection;      // H x C. Without it, H is C.
  Parameter candidate;       // C x C, if the cell HasTwoProducts(); `recurrent` then has two gates.
};

/// What one direction carries between batches, or the derivatives of that. Each matrix has a row
/// for each stream; an empty one stands for zeros.
struct RecurrentState {
  MatrixBuffer output;
  MatrixBuffer cell;
  MatrixBuffer spare;  // Where a single frame writes while `output` is still being read.
};

/// The working memory of one direction of one layer, from a forward pass to its backward pass.
class RecurrentPass {
 public:
  struct Use {
    bool training;
    bool keep_for_backward;
  };

  /// With `state`, the streams start from it and leave their final state in it.
  void Forward(const Cell& cell, const RecurrentWeights& weights, const TimeOrder& order, Use use,
               ConstMatrixView in, RecurrentState* state, MatrixView out);

  /// Adds the gradients, and readies InputDiff if asked. `state_diff` gives the derivative at the
  /// final state, and receives that at the initial one.
  void Backward(const Cell& cell, const RecurrentWeights& weights, const TimeOrder& order,
                ConstMatrixView out_diff, RecurrentState* state_diff, Gradients& gradients,
                bool with_input_diff);

  /// Apart from Backward, so that two directions can run at once and then share `in_diff`.
  void InputDiff(const TimeOrder& order, MatrixView in_diff, Write write) const;

 private:
  void AddGradients(const RecurrentWeights& weights, const TimeOrder& order,
                    ConstMatrixView recurrent_diff, Gradients& gradients);

  // All in the order of the time loop; see time-loop.h.
  MatrixBuffer input_, gates_, outputs_, states_, unprojected_;
  MatrixBuffer input_diff_, gates_diff_, recurrent_diff_, outputs_diff_, states_diff_;
  MatrixBuffer scratch_, folded_;
};

}  // namespace linnet
