// Sums over a lattice's paths. `scores` and `gains` have a value for each arc; a path's
// probability is proportional to the exponential of its summed scores.
#pragma once

#include <vector>

#include "linnet/hmm/lattice.h"

namespace linnet {

struct LatticeSums {
  double log_total = 0;
  /// For each arc, the probability that a path takes it.
  std::vector<double> posteriors;

  // Only with gains:
  double mean_gain = 0;
  /// For each arc, the mean gain of the paths that take it, less that of all paths.
  std::vector<double> advantages;
};

LatticeSums SumOverPaths(const Lattice& lattice, const std::vector<double>& scores,
                         const std::vector<double>& gains = {});

}  // namespace linnet
