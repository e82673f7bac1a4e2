// How a network's components connect: each reads the one before it, and perhaps a named value.
#pragma once

#include <map>
#include <vector>

#include "linnet/nnet/component.h"

namespace linnet {

class Links {
 public:
  static constexpr int kNone = -1;

  /// For a component that follows those added so far. Throws, and changes nothing, unless it fits.
  void Add(const Component& component);

  /// The <Keep> whose value this component uses, or kNone.
  int KeeperFor(int index) const { return links_.at(index).keeper; }
  /// From the network's input to the input of this component, or past the last to the output.
  FrameMap MapBefore(int index) const { return index > 0 ? links_.at(index - 1).map : FrameMap(); }
  /// The width of the value that has this name now. Throws if there is none.
  int NamedDim(std::string_view name) const { return links_[KeeperOf(name)].dim; }

 private:
  struct Link {
    int keeper;
    int dim;  // Of the output.
    FrameMap map;
  };

  int KeeperOf(std::string_view name) const;

  std::vector<Link> links_;
  std::map<std::string, int, std::less<>> keepers_;
};

}  // namespace linnet
