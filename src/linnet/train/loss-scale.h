#pragma once

#include <algorithm>

namespace linnet {

/// The factor on the loss that keeps small derivatives from vanishing in fp16 (Micikevicius et al.,
/// 2018). It halves when a gradient overflows, and doubles after many steps in which none has.
struct LossScale {
  static constexpr float kFirst = 1024;
  static constexpr float kGreatest = 65536;
  static constexpr int kCalmStepsToGrow = 2000;

  float factor = 0;  // 0 if the loss is not scaled.
  int calm_steps = 0;

  void AfterOverflow() { *this = {factor / 2}; }
  void AfterCalm(int steps) {
    calm_steps += steps;
    if (calm_steps >= kCalmStepsToGrow) *this = {std::min(2 * factor, kGreatest)};
  }
};

}  // namespace linnet
