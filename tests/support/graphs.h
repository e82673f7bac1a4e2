// Decoding graphs that a test writes by hand, and the Kaldi system in tests/stored.
#pragma once

#include <cmath>

#include "linnet/hmm/decoding-graph.h"
#include "support/scratch.h"
#include "support/testing.h"

namespace linnet::test {

struct GraphState {
  float final_cost = HUGE_VALF;
  std::vector<DecodingGraph::Arc> arcs;
};

/// In OpenFst's vector form. State 0 is the start.
inline std::string GraphBytes(const std::vector<GraphState>& states) {
  std::string bytes = "\xd6\xfd\xb2\x7e" + Raw(6) + "vector" + Raw(8) + "standard" +
                      Raw(2, 0, int64_t{0}, int64_t{0}, std::ssize(states), int64_t{0});
  for (const GraphState& state : states) {
    bytes += Raw(state.final_cost, std::ssize(state.arcs));
    for (const DecodingGraph::Arc& arc : state.arcs) bytes += Raw(arc);
  }
  return bytes;
}

/// Phones of one state. Phone p has the pdf p - 1, the self-loop 2p - 1 and the exit 2p.
inline Hybrid OneStatePhones(int count) {
  Hybrid hybrid{.frame_counts = std::vector<double>(count, 1)};
  for (int phone = 1; phone <= count; ++phone) {
    hybrid.transitions.push_back({phone, 0, 0, phone - 1});
    hybrid.transitions.push_back({phone, 0, Hybrid::kExit, phone - 1});
  }
  return hybrid;
}

/// A copy of a system that Kaldi trained on Pitches, with the words ab, abc, b, ca and cb. Its
/// kaldi.ctm and its archives are what Kaldi's programs gave.
struct WithKaldiSystem : Scratch {
  WithKaldiSystem() {
    std::filesystem::copy(TestsFolder() / "stored/0.3-hybrid", ".",
                          std::filesystem::copy_options::recursive);
  }
};

}  // namespace linnet::test
