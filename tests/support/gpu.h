#pragma once

#include <cstdlib>

#include "support/testing.h"

namespace linnet::test {

/// If there is none, the calling test is reported as skipped, or under LINNET_REQUIRE_GPU=1 fails.
inline bool HasGpu() {
  const std::string why_not = ErrorOf([] { Device::Gpu(); });
  if (why_not == "no error") return true;
  INFO(why_not);
  REQUIRE_FALSE(GpuIsRequired());
  ReportSkipped("no GPU: " + why_not);
  return false;
}

/// Sets an environment variable for as long as it lasts.
class UseSetting {
 public:
  UseSetting(const char* name, const char* value) : name_(name) { setenv(name, value, 1); }
  UseSetting(const UseSetting&) = delete;
  ~UseSetting() { unsetenv(name_); }

 private:
  const char* name_;
};

}  // namespace linnet::test
