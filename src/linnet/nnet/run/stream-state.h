// What streams carry from one chunk to the next. A state is a plain value: a copy goes on from the
// same place, and does not touch the original.
#pragma once

#include <vector>

#include "linnet/nnet/objects-by-type.h"
#include "linnet/nnet/run/row-queue.h"

namespace linnet {

struct NnetState;

/// Of one component. Each uses the parts that it needs.
struct StreamState {
  /// What the component itself keeps, such as a RecurrentState: see ComponentPass::State.
  ObjectsByType carried;
  /// The rows that later outputs still need, of its input and of the named value that it joins.
  RowQueue input;
  RowQueue named;
  int64_t rows_dropped = 0;  // From the start of `input`.
  int64_t rows_given = 0;
  /// For each head that follows the audio, how much the latest row took of each of the encoder's.
  MatrixBuffer alignment;
  /// For each nested network: its state, and its outputs that wait for the other networks'.
  std::vector<NnetState> branches;
  std::vector<RowQueue> branch_outputs;
};

/// Of a network.
struct NnetState {
  std::vector<StreamState> steps;  // None before an utterance has begun.
  bool ended = false;
};

}  // namespace linnet
