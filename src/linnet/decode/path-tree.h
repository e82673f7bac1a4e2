#pragma once

#include <span>
#include <vector>

#include "linnet/decode/word-aligner.h"

namespace linnet {

/// The histories of a search's paths, which share their beginnings. A path is known by its latest
/// node. What all paths share is taken off, so the tree does not grow with the audio.
class PathTree {
 public:
  /// The path that has no steps yet.
  static constexpr int kRoot = 0;
  static constexpr int kDropped = -1;

  int Extend(int path, const PathStep& step) {
    nodes_.push_back({step, path});
    return static_cast<int>(nodes_.size()) - 1;
  }
  /// The earliest first.
  std::vector<PathStep> StepsOf(int path) const;

  /// Sets those paths to kDropped that differ from the best before this frame.
  void DropRivals(int best, int64_t frame, std::span<int> paths);
  /// Frees the nodes that none of the paths has, takes off those that all have, and returns their
  /// steps. The paths get new numbers.
  std::vector<PathStep> TakeShared(std::span<int> paths);

 private:
  struct Node {
    PathStep step;
    int parent = kRoot;
    int mark = 0;  // For the use of one call.
  };

  std::vector<Node> nodes_{1};  // Each comes after its parent.
};

}  // namespace linnet
