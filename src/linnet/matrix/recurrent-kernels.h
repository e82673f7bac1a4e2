// What a device may offer in place of a product and a cell kernel for each step. All matrices are
// dense and float. C is the number of cells, and G of gates.
#pragma once

#include <cstdint>

#include "linnet/matrix/cell.h"

namespace linnet {

/// A whole time loop, for a cell of one product and no projection; time-loop.h has the matrices.
/// Pointers to histories are to their first step, so that the initial rows have negative indices.
struct LoopCall {
  Cell cell;
  bool backward;
  bool keep;  // If not, the gates stay as they are, and the final states replace the initial ones.
  bool has_initial_outputs;  // If not, they are zeros, and have no derivatives.
  int cells;
  int slots;  // That have frames.
  int steps;
  int rows;                    // Of all steps.
  int initial_rows;            // Of a history.
  const int32_t* rows_before;  // For each step from -1, which stands for the initial rows.
  const int32_t* lengths;      // For each slot.
  const float* weights;        // GC x C.
  const float* bias;           // May be null, as may these.
  const float* peepholes;
  float *gates, *outputs, *states;
  float *gates_diff, *recurrent_diff, *outputs_diff, *states_diff;

  bool operator==(const LoopCall&) const = default;
};

/// One frame of a few streams, with its input product and its state.
struct FrameCall {
  Cell cell;
  int streams;
  int inputs;
  int cells;
  const float* in;
  int64_t in_stride;
  const float *input_weights, *recurrent_weights;
  const float *input_bias, *recurrent_bias, *peepholes;  // May be null.
  const float *previous_output, *previous_state;         // Null for zeros.
  float* out;
  int64_t out_stride;
  float *next_output, *next_state;  // May be null. Only the state may replace its previous value.

  bool operator==(const FrameCall&) const = default;
};

class RecurrentKernels {
 public:
  virtual ~RecurrentKernels() = default;

  /// Whether the weights of such a loop fit on the chip, for either pass.
  virtual bool LoopFits(const Cell& cell, int cells) = 0;
  virtual void Run(const LoopCall& call) = 0;
  virtual void Run(const FrameCall& call) = 0;
};

}  // namespace linnet
