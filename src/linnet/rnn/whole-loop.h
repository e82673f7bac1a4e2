// The time loop and single frames on a device that has RecurrentKernels.
#pragma once

#include "linnet/rnn/time-loop.h"

namespace linnet {

// These two return false, having done nothing, if the device has no kernel for the case.
bool TryWholeLoopForward(const Cell& cell, const TimeOrder& order, bool keep,
                         const LoopWeights& weights, const LoopValues<MatrixView>& values);
bool TryWholeLoopBackward(const Cell& cell, const TimeOrder& order, const LoopWeights& weights,
                          const LoopValues<ConstMatrixView>& values, const LoopDiffs& diffs);

/// A row for each stream. The state is empty if there is none, or if it is not wanted.
struct SingleFrame {
  ConstMatrixView in, input_weights, input_bias;
  ConstMatrixView previous_output, previous_state;
  MatrixView out, next_output, next_state;
};

bool RunsSingleFrames(const Cell& cell, const TimeOrder& order, const LoopWeights& weights,
                      ConstMatrixView in);
/// One kernel for a whole layer, which is what keeps the delay of a live stream low.
void RunSingleFrame(const Cell& cell, const LoopWeights& weights, const SingleFrame& frame);

}  // namespace linnet
