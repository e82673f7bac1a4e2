#pragma once

#include <span>
#include <vector>

#include "linnet/feat/fft.h"
#include "linnet/feat/frontend-options.h"

namespace linnet {

/// Weighted sums of a spectrum's bins: Kaldi's triangles, evenly spaced on the mel scale, or the
/// rows of a matrix. With neither, the bins pass as they are.
class FilterBank {
 public:
  explicit FilterBank(const FrontendOptions& options);

  void Apply(std::span<const FftLanes> spectrum, std::span<FftLanes> energies) const;

 private:
  struct Filter {
    int first_bin = 0;
    std::vector<float> weights;
  };

  void AddMelFilters(const FrontendOptions& options);
  void AddFilter(std::span<const float> weights);

  std::vector<Filter> filters_;
};

}  // namespace linnet
