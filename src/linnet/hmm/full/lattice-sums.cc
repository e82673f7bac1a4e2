#include "linnet/hmm/lattice-sums.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace linnet {
namespace {

/// The paths between one end of the lattice and a state.
struct Paths {
  double log_total = -std::numeric_limits<double>::infinity();
  double mean_gain = 0;

  void Include(double score, double gain) {
    const double joint =
        std::max(log_total, score) + std::log1p(std::exp(-std::abs(log_total - score)));
    mean_gain += std::exp(score - joint) * (gain - mean_gain);
    log_total = joint;
  }
};

}  // namespace

LatticeSums SumOverPaths(const Lattice& lattice, const std::vector<double>& scores,
                         const std::vector<double>& gains) {
  const std::vector<Lattice::Arc>& arcs = lattice.arcs;
  const auto gain = [&](size_t arc) { return gains.empty() ? 0 : gains[arc]; };
  std::vector<Paths> before(lattice.num_states);
  std::vector<Paths> after(lattice.num_states);
  before.front().log_total = after.back().log_total = 0;
  for (size_t i = 0; i < arcs.size(); ++i) {
    const Paths& from = before[arcs[i].from];
    before[arcs[i].to].Include(from.log_total + scores[i], from.mean_gain + gain(i));
  }
  for (size_t i = arcs.size(); i-- > 0;) {
    const Paths& to = after[arcs[i].to];
    after[arcs[i].from].Include(to.log_total + scores[i], to.mean_gain + gain(i));
  }

  LatticeSums sums{.log_total = before.back().log_total, .mean_gain = before.back().mean_gain};
  for (size_t i = 0; i < arcs.size(); ++i) {
    const Paths& from = before[arcs[i].from];
    const Paths& to = after[arcs[i].to];
    sums.posteriors.push_back(std::exp(from.log_total + scores[i] + to.log_total - sums.log_total));
    if (!gains.empty())
      sums.advantages.push_back(from.mean_gain + gains[i] + to.mean_gain - sums.mean_gain);
  }
  return sums;
}

}  // namespace linnet
