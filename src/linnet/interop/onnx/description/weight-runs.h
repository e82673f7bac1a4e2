// Where a parameter's values lie among a graph's initializers.
#pragma once

#include <map>
#include <span>

#include "linnet/tensor/tensor.h"

namespace linnet {

/// A strided view of an initializer. A parameter is one or more of these, end to end, by rows.
struct WeightRun {
  std::string initializer;
  int64_t first = 0;  // Offsets count elements.
  Sizes sizes;        // Outermost first. With none, the run is one element.
  Sizes strides;
  bool negated = false;

  /// Of its elements, in order. Throws unless they lie in an initializer of `limit` elements.
  Sizes Offsets(int64_t limit) const;
};

using WeightRuns = std::vector<WeightRun>;

/// Covers these offsets, in their order, with few runs.
WeightRuns FindRuns(std::span<const int64_t> offsets, const std::string& initializer, bool negated);

/// For each initializer that holds weights, which of its elements belong to a parameter.
class WeightMasks {
 public:
  /// Returns the run's offsets. Throws if one belongs to an earlier run, so that the parameters are
  /// never larger than the file. `size` is the initializer's.
  Sizes Claim(const WeightRun& run, int64_t size);
  /// Empty if the initializer holds no weights.
  const std::vector<bool>& Of(const std::string& initializer) const;

 private:
  std::map<std::string, std::vector<bool>> masks_;
};

}  // namespace linnet
