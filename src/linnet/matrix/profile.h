#pragma once

#include <string>

#include "linnet/matrix/device.h"

namespace linnet {

/// Starts timing every operation from nothing, or stops. A GPU then finishes each before the next.
void SetProfiling(bool enabled);

/// A table of calls and seconds for each operation, slowest first.
std::string ProfileReport();

/// Adds its lifetime to an operation's time.
class ProfileScope {
 public:
  ProfileScope(const char* operation, Device device);
  ProfileScope(const ProfileScope&) = delete;
  ProfileScope& operator=(const ProfileScope&) = delete;
  ~ProfileScope();

 private:
  const char* operation_;
  Device device_;
  double start_ = -1;
};

}  // namespace linnet
