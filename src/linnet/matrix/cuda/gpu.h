#pragma once

#include <exception>
#include <mutex>
#include <thread>

#include "linnet/base/function-ref.h"
#include "linnet/matrix/caching-allocator.h"
#include "linnet/matrix/cuda/executor.h"
#include "linnet/matrix/cuda/uploader.h"

namespace linnet::cuda {

/// One card: its memory, and its queue of work. Commands run in the order of the calls, whichever
/// thread makes them, so a freed block can be used again at once.
class Gpu {
 public:
  /// The card with the most free memory. Null if other processes hold them all exclusively. It is
  /// never destroyed, because a static matrix may outlive any other owner.
  static Gpu* Open();

  const std::string& Name() const { return name_; }
  /// Ampere or later.
  bool HasBf16AndTf32() const { return card_.major >= 8; }

  std::byte* Allocate(int64_t bytes);
  void Free(std::byte* memory, int64_t bytes) noexcept;

  void Add(const Command& command);
  void Upload(ConstMatrixView from, MatrixView to);
  void Download(ConstMatrixView from, MatrixView to);
  void Synchronize() noexcept;

  /// Holds the work's commands back, and starts them as one run.
  void RunTogether(FunctionRef<void()> work);
  /// For two independent tasks. If each has a time loop, the two become one launch.
  void RunSideBySide(FunctionRef<void(int)> task);

  const LoopKernel* ChooseLoop(Precision precision, const Cell& cell, int cells, bool backward);

 private:
  Gpu(int index, const cudaDeviceProp& card);

  /// Also makes this the thread's current card.
  std::unique_lock<std::mutex> Lock();
  void Flush();
  void NoteThread();

  int index_;
  cudaDeviceProp card_;
  std::string name_;
  std::mutex mutex_;
  Executor executor_;
  Uploader uploader_;
  CachingAllocator allocator_;
  std::vector<Command> queue_;
  // Counts flushes and changes of thread. While it stands, the queue's end is one thread's to
  // reorder.
  uint64_t interruptions_ = 0;
  std::thread::id last_thread_;
  std::exception_ptr failure_;  // That Synchronize could not throw.
};

}  // namespace linnet::cuda
