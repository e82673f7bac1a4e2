#pragma once

#include <vector>

#include "linnet/io/tables/table-values.h"

namespace linnet {

/// The paths of a Kaldi lattice, without their words. Every arc lies on a path from state 0 to the
/// last state, and comes after all the arcs that lead to it.
struct Lattice {
  struct Arc {
    int from;
    int to;
    int transition_id;  // 0 if the arc takes no frame.
    float graph_cost;
    float acoustic_cost;
    int frame = 0;
  };

  bool Empty() const { return arcs.empty(); }

  std::vector<Arc> arcs;
  int num_states = 0;
  int num_frames = 0;
};

/// Compact or plain, text or binary.
void ReadValue(ValueSource& source, Lattice& value);

}  // namespace linnet
