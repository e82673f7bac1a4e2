#pragma once

namespace linnet {

/// The cores that this process may run on.
int AvailableCores();

/// Sizes the process's one pool, counting the calling thread. It starts at 1.
void SetNumThreads(int count);

}  // namespace linnet
