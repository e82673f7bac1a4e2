#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numbers>

namespace linnet {

/// A learning rate that rises in a line to its peak, then falls along a cosine. With only a peak
/// given, it is constant.
struct Schedule {
  double peak = 0;
  int64_t warmup_steps = 0;
  int64_t total_steps = 0;
  double final_share = 1;  // Of the peak, after the last step.

  /// Steps count from 0.
  double At(int64_t step) const {
    if (step < warmup_steps)
      return peak * static_cast<double>(step + 1) / static_cast<double>(warmup_steps);
    const double done = static_cast<double>(step - warmup_steps) /
                        static_cast<double>(std::max<int64_t>(total_steps - warmup_steps, 1));
    return peak *
           std::lerp(final_share, 1.0, (1 + std::cos(std::numbers::pi * std::min(done, 1.0))) / 2);
  }
};

}  // namespace linnet
