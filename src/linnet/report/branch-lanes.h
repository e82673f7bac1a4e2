#pragma once

#include <vector>

#include "linnet/report/outline.h"

namespace linnet {

/// The way of a named value down a drawing of a network, beside the layers that it passes.
struct BranchLane {
  bool operator==(const BranchLane&) const = default;

  int source;  // As in LayerOutline.
  int last_user;
  int lane;  // From 0, which is nearest to the layers.
};

/// One for each value that is used, and no two in a lane where they would meet. Shorter ones get
/// the nearer lanes, so that a branch which lies within another does not cross it.
std::vector<BranchLane> BranchesInLanes(const NetworkOutline& network);

}  // namespace linnet
