#pragma once

#include <memory>
#include <span>
#include <vector>

#include "linnet/base/error.h"

namespace linnet {

/// Changes the sample rate of one channel, in chunks of any size.
class Resampler {
 public:
  Resampler(double from_rate, double to_rate);

  /// Appends to `out` what is now known. The `last` chunk brings out the rest.
  void Accept(std::span<const float> samples, bool last, std::vector<float>& out);

  /// Throws if no resampler can be made for these.
  static void CheckRates(double from_rate, double to_rate) {
    constexpr double kMostUpsampling = 100;
    constexpr double kMostDownsampling = 1000;
    Require(to_rate <= kMostUpsampling * from_rate && from_rate <= kMostDownsampling * to_rate,
            "cannot resample from {} Hz to {} Hz", from_rate, to_rate);
  }

 private:
  std::shared_ptr<void> state_;  // Null if the rates are equal.
};

inline std::vector<float> Resample(std::vector<float> samples, double from_rate, double to_rate) {
  if (from_rate == to_rate) return samples;
  std::vector<float> resampled;
  Resampler(from_rate, to_rate).Accept(samples, /*last=*/true, resampled);
  return resampled;
}

}  // namespace linnet
