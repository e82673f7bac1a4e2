#pragma once

#include "linnet/matrix/backend.h"
#include "linnet/matrix/cpu/targets.h"

namespace linnet::cpu {

/// Runs rows [first, end) of a call.
using KernelRunner = void(const KernelCall& call, int first, int end);

KernelRunner* KernelRunnerFor(Target target);

}  // namespace linnet::cpu
