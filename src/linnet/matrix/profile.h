#pragma once

#include <cstdint>
#include <string>

#include "linnet/matrix/device.h"

namespace linnet {

/// A GPU must finish its work before and after an operation that is timed. kSampled times so few
/// that it keeps its speed, and estimates the rest.
enum class Profiling : uint8_t { kOff, kSampled, kExact };

/// Starts from nothing, or stops. No operation may be running.
void SetProfiling(Profiling mode);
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
