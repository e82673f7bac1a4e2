#include "linnet/train/kaldi/priors.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "linnet/io/matrix-io.h"

namespace linnet {

void PriorOptions::Register(Options& options) {
  options.Add(
      "class-frame-counts", &class_frame_counts,
      "A vector with each class's count of frames; the log priors are subtracted from the output");
  options.Add("prior-scale", &prior_scale, "Factor on the log priors");
  options.Add("prior-floor", &prior_floor, "Classes with a smaller prior are disabled");
}

std::vector<float> PriorOptions::Offsets(int dim) const {
  if (class_frame_counts.empty()) return {};
  const std::vector<double> counts = ReadVectorFile(class_frame_counts);
  Require(dim == 0 || std::ssize(counts) == dim,
          "{}: found {} counts, but the network has {} outputs", class_frame_counts, counts.size(),
          dim);
  const double total = std::accumulate(counts.begin(), counts.end(), 0.0);
  Require(total > 0 && std::ranges::min(counts) >= 0, "{}: expected counts of 0 or more, not all 0",
          class_frame_counts);
  // Kaldi's value: so large that the class never wins, and small enough to be summed safely.
  const double disabled = std::sqrt(std::numeric_limits<float>::max());
  std::vector<float> offsets(counts.size());
  std::ranges::transform(counts, offsets.begin(), [&](double count) {
    const double prior = count / total;
    return static_cast<float>(-prior_scale *
                              (prior < prior_floor ? disabled : std::log(prior + 1e-20)));
  });
  return offsets;
}

}  // namespace linnet
