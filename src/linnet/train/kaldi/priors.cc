#include "linnet/train/kaldi/priors.h"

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
  return AtPosition(class_frame_counts,
                    [&] { return PriorOffsets(counts, prior_scale, prior_floor); });
}

}  // namespace linnet
