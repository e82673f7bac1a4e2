// What happens when a GPU refuses some work that can also be done in a slower way.
#pragma once

#include <string_view>

namespace linnet {

/// Warns that work goes on in the slower way, such as "without graphs". Throws the cause instead in
/// a trial, which then steps down as a whole, and under LINNET_REQUIRE_GPU=1.
void WorkAroundGpuRefusal(std::string_view slower_way, std::string_view cause);

/// Marks a trial, for as long as it lasts.
class GpuTrialScope {
 public:
  GpuTrialScope();
  GpuTrialScope(const GpuTrialScope&) = delete;
  ~GpuTrialScope();
};

}  // namespace linnet
