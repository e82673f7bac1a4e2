#pragma once

#include <vector>

#include "linnet/matrix/device.h"

namespace linnet {

/// A device for each compiled instruction set that this CPU has, best first.
std::vector<Device> OpenCpuDevices();

}  // namespace linnet
