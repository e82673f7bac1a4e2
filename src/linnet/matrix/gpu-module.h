// Liblinnet's side of the CUDA module, which it loads on first use.
#pragma once

#include "linnet/matrix/device.h"

namespace linnet {

enum class GpuSupport : uint8_t { kNoDriver, kNoModule, kLoaded };

GpuSupport FindGpuSupport();
/// Throws the reason if there is no usable GPU. With `wait`, it waits while all are taken.
Device OpenGpu(bool wait);

}  // namespace linnet
