#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "linnet/audio/sample-queue.h"

namespace linnet {

/// The runtime library's Resampler: a Kaiser-windowed sinc, with the band and the timing of soxr's
/// high quality. The rates are rounded to whole numbers.
class PolyphaseResampler {
 public:
  PolyphaseResampler(double from_rate, double to_rate);

  /// Appends to `out` what is now known. The `last` chunk brings out the rest.
  void Accept(std::span<const float> samples, bool last, std::vector<float>& out);

 private:
  float Filter(int64_t phase, const float* samples) const;

  int64_t up_;  // Outputs for each `down_` inputs.
  int64_t down_;
  int64_t phases_;  // In the table. Where there are more, two neighbours are mixed.
  int64_t half_;    // Taps on each side.
  std::vector<float> taps_;
  SampleQueue history_;  // Of the input, with zeros before the first sample.
  int64_t next_output_ = 0;
};

}  // namespace linnet
