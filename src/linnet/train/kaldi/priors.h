#pragma once

#include <string>
#include <vector>

#include "linnet/base/options.h"
#include "linnet/model/hybrid.h"

namespace linnet {

/// Class priors, which turn log posteriors into the scaled likelihoods that an HMM decoder wants.
struct PriorOptions {
  std::string class_frame_counts;
  float prior_scale = 1;
  float prior_floor = kKaldiPriorFloor;

  void Register(Options& options);
  /// What to add to each row of the output; empty without counts. A `dim` of 0 is not checked.
  std::vector<float> Offsets(int dim) const;
};

}  // namespace linnet
