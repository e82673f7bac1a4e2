#include "linnet/decode/path-tree.h"

#include <algorithm>

namespace linnet {

std::vector<PathStep> PathTree::StepsOf(int path) const {
  std::vector<PathStep> steps;
  for (; path != kRoot; path = nodes_[path].parent) steps.push_back(nodes_[path].step);
  std::ranges::reverse(steps);
  return steps;
}

void PathTree::DropRivals(int best, int64_t frame, std::span<int> paths) {
  int last_old = best;
  while (last_old != kRoot && nodes_[last_old].step.frame >= frame)
    last_old = nodes_[last_old].parent;
  // A node is marked if its path has just the best's steps before the frame.
  for (int index = 0; index < std::ssize(nodes_); ++index) {
    Node& node = nodes_[index];
    const bool agrees =
        index > last_old && node.step.frame >= frame && nodes_[node.parent].mark != 0;
    node.mark = index == last_old || agrees ? 1 : 0;
  }
  for (int& path : paths) {
    if (nodes_[path].mark == 0) path = kDropped;
  }
}

std::vector<PathStep> PathTree::TakeShared(std::span<int> paths) {
  // First a node's mark counts the paths through it.
  for (Node& node : nodes_) node.mark = 0;
  for (const int path : paths) {
    if (path != kDropped) ++nodes_[path].mark;
  }
  for (size_t index = nodes_.size() - 1; index > kRoot; --index)
    nodes_[nodes_[index].parent].mark += nodes_[index].mark;
  const int all = nodes_[kRoot].mark;

  std::vector<PathStep> shared;
  std::vector<int> new_numbers(nodes_.size(), kRoot);
  int kept = 1;
  for (size_t index = 1; index < nodes_.size(); ++index) {
    const Node node = nodes_[index];
    if (node.mark == all) {
      shared.push_back(node.step);
    } else if (node.mark > 0) {
      new_numbers[index] = kept;
      nodes_[kept++] = {node.step, new_numbers[node.parent]};
    }
  }
  nodes_.resize(kept);
  for (int& path : paths) {
    if (path != kDropped) path = new_numbers[path];
  }
  return shared;
}

}  // namespace linnet
