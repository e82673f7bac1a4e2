// One step of the GRUs that reset before their second recurrent product:
//
//   z, r = sigmoid(x_zr + U h)      m = tanh(x_m + Um (r * h))
//   ASLP:  gates z, r, m;  h' = h + z * (m - h)
//   nnet0: gates r, z, m;  h' = m + z * (h - m)
#pragma once

#include "linnet/rnn/time-loop.h"

namespace linnet {

/// `reset_output` receives r * h, which the gradient of Um needs.
void TwoProductGruForward(const Cell& cell, const LoopWeights& weights, ConstMatrixView previous,
                          MatrixView gates, MatrixView reset_output, MatrixView output);

/// Adds to `previous_diff`. `scratch` has the shape of the output.
void TwoProductGruBackward(const Cell& cell, const LoopWeights& weights, ConstMatrixView previous,
                           ConstMatrixView gates, ConstMatrixView output_diff, MatrixView scratch,
                           MatrixView gates_diff, MatrixView previous_diff);

}  // namespace linnet
