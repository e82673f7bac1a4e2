// Networks for tests of what must hold for all of them.
#pragma once

#include <map>

#include "support/testing.h"

namespace linnet::test {

/// A prototype, and those that it names.
struct Blueprint {
  std::string prototype;
  std::map<std::string, std::string> files;

  /// With parameters far from any special starting value.
  Nnet Build(const Setup& setup) const;
};

std::ostream& operator<<(std::ostream& out, const Blueprint& blueprint);

/// From examples.txt. Each shows its last component, after any that it needs; a slash starts a
/// line.
std::vector<Blueprint> SingleComponents();

/// Those, and chains of random components with random sizes and options, some nested or branched.
std::vector<Blueprint> Blueprints();

}  // namespace linnet::test
