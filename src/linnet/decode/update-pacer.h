#pragma once

#include <algorithm>
#include <chrono>

#include "linnet/base/function-ref.h"

namespace linnet {

/// Says when to run a model again over live audio. The runs get most of the time that the audio
/// takes to arrive, so a slow machine updates less often and does not fall behind.
class UpdatePacer {
 public:
  void Hear(double seconds) {
    constexpr double kShareForRuns = 0.85;
    unread_seconds_ += seconds;
    debt_seconds_ = std::max(debt_seconds_ - kShareForRuns * seconds, 0.0);
  }

  bool IsDue() const {
    constexpr double kLeastStepSeconds = 0.25;
    return debt_seconds_ == 0 && unread_seconds_ >= kLeastStepSeconds;
  }
  /// At the end of speech, one run may come before its turn.
  bool MayHurry() const { return debt_seconds_ <= latest_run_seconds_; }

  void Run(FunctionRef<void()> run) {
    using Clock = std::chrono::steady_clock;
    const Clock::time_point start = Clock::now();
    run();
    latest_run_seconds_ = std::chrono::duration<double>(Clock::now() - start).count();
    debt_seconds_ += latest_run_seconds_;
    unread_seconds_ = 0;
  }

 private:
  double unread_seconds_ = 0;
  double debt_seconds_ = 0;
  double latest_run_seconds_ = 0;
};

}  // namespace linnet
