// How a flag chooses components: by numbers, ranges, and patterns of their names.
#pragma once

#include <string_view>
#include <vector>

#include "linnet/model/model.h"

namespace linnet {

/// Neighbours in one network, counted from 0 over the whole model.
struct ComponentRun {
  int first;
  int count;

  bool operator==(const ComponentRun&) const = default;
};

/// Items are parted by commas, spaces or colons. Each is a number from 1, a range such as 1-4, or a
/// shell's pattern that matches a name or its part before a dot. A ! before an item takes it out of
/// what is chosen so far, or out of all if it comes first. Each module that a pattern matches, and
/// each number or range, is a run of its own. Throws if an item matches nothing.
std::vector<ComponentRun> SelectRuns(const Model& model, std::string_view list);

/// For each component, whether the list chooses it.
std::vector<bool> SelectComponents(const Model& model, std::string_view list);

}  // namespace linnet
