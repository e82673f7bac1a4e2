#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace linnet {

/// One in a row of states, each of which takes one frame or more.
struct TrellisState {
  int column;            // Of its log-probability in a frame.
  int longest_step = 1;  // From how many states back a path may come, up to 3.
  float entry_cost = 0;
  bool is_boundary = false;  // A path may skip from one such state to any later one.
};

/// What a skip takes from a path's log-probability.
struct SkipCost {
  float once;
  float per_state;
};

/// Viterbi's algorithm: each frame's state on the best path from the first state to one of the last
/// three, or nothing if there are too few frames. `log_probs` has `columns` for each frame.
///
/// A long recording is searched in a band of states that follows the best one. Only a row in each
/// stretch of frames is kept, and the stretch is computed again on the way back.
std::vector<int64_t> BestPath(std::span<const float> log_probs, int columns,
                              std::span<const TrellisState> states, SkipCost skip_cost);

}  // namespace linnet
