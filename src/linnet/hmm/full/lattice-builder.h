#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

#include "linnet/hmm/lattice.h"

namespace linnet {

/// Turns arcs as a file gives them, in any order and with any number of frames, into a Lattice.
class LatticeBuilder {
 public:
  struct Weight {
    float graph_cost = 0;
    float acoustic_cost = 0;
    std::vector<int> transition_ids;
  };

  // An infinite cost means that there is no such arc, or that the state is not final.
  void AddArc(int64_t from, int64_t to, const Weight& weight) {
    AddChain(StateFor(from), StateFor(to), weight);
  }
  void AddFinal(int64_t state, const Weight& weight) { AddChain(StateFor(state), kEnd, weight); }

  /// Throws if there is a cycle, or if paths differ in their number of frames.
  Lattice Finish(int64_t start);

 private:
  static constexpr int kEnd = 0;

  int StateFor(int64_t name);
  void AddChain(int from, int to, const Weight& weight);
  std::vector<bool> Reachable(int origin, int Lattice::Arc::* tail, int Lattice::Arc::* head) const;
  std::vector<std::vector<int>> ArcsBy(int Lattice::Arc::* state) const;

  std::unordered_map<int64_t, int> states_;
  int num_states_ = 1;
  std::vector<Lattice::Arc> arcs_;
};

}  // namespace linnet
