#include "linnet/hmm/full/lattice-builder.h"

#include <algorithm>
#include <cmath>

namespace linnet {

using Arc = Lattice::Arc;

int LatticeBuilder::StateFor(int64_t name) {
  const auto [entry, is_new] = states_.try_emplace(name, num_states_);
  if (is_new) ++num_states_;
  return entry->second;
}

void LatticeBuilder::AddChain(int from, int to, const Weight& weight) {
  const float cost = weight.graph_cost + weight.acoustic_cost;
  if (std::isinf(cost) && cost > 0) return;
  Require(std::isfinite(cost), "found a cost of {}, expected a number", cost);
  const std::vector<int>& ids = weight.transition_ids;
  arcs_.push_back(
      {from, to, ids.empty() ? 0 : ids.front(), weight.graph_cost, weight.acoustic_cost});
  for (size_t i = 1; i < ids.size(); ++i) {
    arcs_.back().to = num_states_;
    arcs_.push_back({num_states_++, to, ids[i], 0, 0});
  }
}

std::vector<std::vector<int>> LatticeBuilder::ArcsBy(int Arc::* state) const {
  std::vector<std::vector<int>> lists(num_states_);
  for (int index = 0; index < std::ssize(arcs_); ++index)
    lists[arcs_[index].*state].push_back(index);
  return lists;
}

std::vector<bool> LatticeBuilder::Reachable(int origin, int Arc::* tail, int Arc::* head) const {
  const std::vector<std::vector<int>> leaving = ArcsBy(tail);
  std::vector<bool> reached(num_states_);
  reached[origin] = true;
  for (std::vector<int> open = {origin}; !open.empty();) {
    const int state = open.back();
    open.pop_back();
    for (const int index : leaving[state]) {
      const int next = arcs_[index].*head;
      if (!reached[next]) open.push_back(next);
      reached[next] = true;
    }
  }
  return reached;
}

Lattice LatticeBuilder::Finish(int64_t start) {
  const int first = StateFor(start);
  const std::vector<bool> from_start = Reachable(first, &Arc::from, &Arc::to);
  const std::vector<bool> to_end = Reachable(kEnd, &Arc::to, &Arc::from);
  std::erase_if(arcs_, [&](const Arc& arc) { return !from_start[arc.from] || !to_end[arc.to]; });
  if (arcs_.empty()) return {};

  // A state is taken, and numbered, once all the arcs into it have been.
  const std::vector<std::vector<int>> leaving = ArcsBy(&Arc::from);
  std::vector<int> waiting(num_states_);
  for (const Arc& arc : arcs_) ++waiting[arc.to];
  std::vector<int> frames(num_states_, -1);
  std::vector<int> numbers(num_states_);
  frames[first] = 0;
  Lattice lattice;
  for (std::vector<int> ready(waiting[first] == 0 ? 1 : 0, first); !ready.empty();) {
    const int state = ready.back();
    ready.pop_back();
    numbers[state] = lattice.num_states++;
    for (const int index : leaving[state]) {
      Arc& arc = lattice.arcs.emplace_back(arcs_[index]);
      arc.frame = frames[state];
      const int after = arc.frame + (arc.transition_id != 0 ? 1 : 0);
      Require(frames[arc.to] < 0 || frames[arc.to] == after,
              "paths of {} and {} frames meet in the lattice, expected equal lengths",
              frames[arc.to], after);
      frames[arc.to] = after;
      if (--waiting[arc.to] == 0) ready.push_back(arc.to);
    }
  }
  Require(lattice.arcs.size() == arcs_.size(), "the lattice has a cycle");
  for (Arc& arc : lattice.arcs) {
    arc.from = numbers[arc.from];
    arc.to = numbers[arc.to];
  }
  lattice.num_frames = frames[kEnd];
  return lattice;
}

}  // namespace linnet
