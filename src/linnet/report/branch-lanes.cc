#include "linnet/report/branch-lanes.h"

#include <algorithm>
#include <map>
#include <set>

namespace linnet {

std::vector<BranchLane> BranchesInLanes(const NetworkOutline& network) {
  std::map<int, int> last_users;
  for (int index = 0; index < std::ssize(network.layers); ++index) {
    const int source = network.layers[index].source;
    if (source != Links::kNone) last_users[source] = index;
  }
  std::multimap<int, BranchLane> by_length;
  for (const auto& [source, last_user] : last_users)
    by_length.emplace(last_user - source, BranchLane{source, last_user, 0});

  std::vector<BranchLane> branches;
  for (auto [length, branch] : by_length) {
    std::set<int> taken;
    for (const BranchLane& other : branches) {
      const bool meets = other.source <= branch.last_user && branch.source <= other.last_user;
      if (meets) taken.insert(other.lane);
    }
    while (taken.contains(branch.lane)) ++branch.lane;
    branches.push_back(branch);
  }
  return branches;
}

}  // namespace linnet
