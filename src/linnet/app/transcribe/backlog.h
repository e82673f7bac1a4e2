#pragma once

#include <algorithm>
#include <chrono>
#include <utility>

#include "linnet/io/input.h"

namespace linnet {

/// Tells a microphone's pipe from one that a file is poured through. The latter always has more
/// waiting, so it gets a file's speed and words.
class Backlog {
 public:
  /// After each block, with its length.
  bool IsEmpty(const Input& input, double block_seconds) {
    constexpr double kFastestLiveSpeed = 1.25;
    constexpr double kBurstSeconds = 1;
    constexpr int kWaitAfterBurstMilliseconds = 300;
    const Clock::time_point before = std::exchange(latest_block_, Clock::now());
    const std::chrono::duration<double> passed = latest_block_ - before;
    lead_seconds_ = std::clamp(lead_seconds_ + block_seconds - kFastestLiveSpeed * passed.count(),
                               0.0, 1.2 * kBurstSeconds);
    return !input.IsReady(lead_seconds_ > kBurstSeconds ? kWaitAfterBurstMilliseconds : 0);
  }

 private:
  using Clock = std::chrono::steady_clock;

  Clock::time_point latest_block_ = Clock::now();
  double lead_seconds_ = 0;  // Of the audio over the clock, of late.
};

}  // namespace linnet
