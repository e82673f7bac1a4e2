#pragma once

#include <span>
#include <vector>

#include "linnet/io/input.h"

namespace linnet {

/// Kaldi's HCLG: a transducer from transition-ids to words. Costs are negated log-probabilities.
/// Once it has been read, every arc leads to a state, and no cost is NaN or minus infinity.
class DecodingGraph {
 public:
  /// As in OpenFst's files.
  struct Arc {
    int32_t transition;  // 0 takes no frame: an epsilon.
    int32_t word;        // 0 is none.
    float cost;
    int32_t next;
  };

  /// Reads OpenFst's const or vector form, with standard arcs.
  explicit DecodingGraph(Input& input);

  int Start() const { return start_; }
  int NumStates() const { return static_cast<int>(states_.size()) - 1; }
  std::span<const Arc> Arcs() const { return arcs_; }
  std::span<const Arc> ArcsOf(int state) const {
    return {arcs_.data() + states_[state].first_arc, arcs_.data() + states_[state + 1].first_arc};
  }
  bool HasEpsilons(int state) const { return states_[state].epsilons > 0; }
  /// Infinite unless a path may end there.
  float FinalCost(int state) const { return states_[state].final_cost; }

  int GreatestTransition() const { return greatest_transition_; }
  int GreatestWord() const { return greatest_word_; }

 private:
  friend class GraphReader;

  struct State {
    uint32_t first_arc;
    uint32_t epsilons;
    float final_cost;
  };

  std::vector<State> states_;  // And one more, where the last one's arcs end.
  std::vector<Arc> arcs_;
  int start_ = 0;
  int greatest_transition_ = 0;
  int greatest_word_ = 0;
};

}  // namespace linnet
