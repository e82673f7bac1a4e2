#pragma once

#include "linnet/base/function-ref.h"
#include "linnet/base/threads.h"

namespace linnet {

/// The threads that a ParallelFor begun here would get: 1 inside another.
int NumThreads();

/// Calls `task(0)` to `task(count - 1)` and waits. If several throw, the lowest's error is thrown.
/// While the pool is busy, the calling thread does all the work itself.
void ParallelFor(int count, FunctionRef<void(int)> task);

/// Runs `work` as if there were one thread, leaving the pool to others.
void WithoutPool(FunctionRef<void()> work);

}  // namespace linnet
