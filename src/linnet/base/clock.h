#pragma once

#include <chrono>

namespace linnet {

/// Seconds on a clock that never goes back.
inline double WallSeconds() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

}  // namespace linnet
