#pragma once

#include <memory>
#include <span>
#include <vector>

namespace linnet {

/// Changes the sample rate of one channel, in chunks of any size.
class Resampler {
 public:
  Resampler(double from_rate, double to_rate);

  /// Appends to `out` what is now known. The `last` chunk brings out the rest.
  void Accept(std::span<const float> samples, bool last, std::vector<float>& out);

 private:
  std::shared_ptr<void> state_;  // Null if the rates are equal.
};

std::vector<float> Resample(std::vector<float> samples, double from_rate, double to_rate);

}  // namespace linnet
