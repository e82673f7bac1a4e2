#include "linnet/matrix/gpu-refusals.h"

#include "linnet/base/log.h"
#include "linnet/matrix/device.h"

namespace linnet {
namespace {

thread_local int trials_under_way = 0;

}  // namespace

void WorkAroundGpuRefusal(std::string_view slower_way, std::string_view cause) {
  Require(trials_under_way == 0 && !GpuIsRequired(), "{}", cause);
  LINNET_WARN("Going on {}, because {}", slower_way, cause);
}

GpuTrialScope::GpuTrialScope() { ++trials_under_way; }
GpuTrialScope::~GpuTrialScope() { --trials_under_way; }

}  // namespace linnet
