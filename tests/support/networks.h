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

/// One component each, from examples.txt.
std::vector<Blueprint> SingleComponents();

/// Those, and chains of random components with random sizes and options, some of them nested.
std::vector<Blueprint> Blueprints();

}  // namespace linnet::test
