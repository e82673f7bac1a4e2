#pragma once

#include <span>
#include <vector>

#include "linnet/feat/frontend-options.h"

namespace linnet {

/// Triangular filters, evenly spaced on the mel scale.
class MelFilters {
 public:
  explicit MelFilters(const FrontendOptions& options);

  void Apply(std::span<const float> spectrum, std::span<float> energies) const;

 private:
  struct Filter {
    int first_bin = 0;
    std::vector<float> weights;
  };

  std::vector<Filter> filters_;
};

}  // namespace linnet
