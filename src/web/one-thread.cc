// The thread pool of the WebAssembly module, which has no threads.
#include "linnet/base/error.h"
#include "linnet/base/thread-pool.h"

namespace linnet {

void SetNumThreads(int count) {
  Require(count == 1, "found {} threads, but this build has one", count);
}
int NumThreads() { return 1; }
void WithoutPool(FunctionRef<void()> work) { work(); }
void ParallelFor(int count, FunctionRef<void(int)> task) {
  for (int index = 0; index < count; ++index) task(index);
}

}  // namespace linnet
