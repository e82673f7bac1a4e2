#pragma once

#include <exception>
#include <mutex>
#include <thread>

#include "linnet/base/function-ref.h"
#include "linnet/matrix/caching-allocator.h"
#include "linnet/matrix/cuda/cards.h"
#include "linnet/matrix/cuda/executor.h"
#include "linnet/matrix/cuda/uploader.h"

namespace linnet::cuda {

/// One card: its memory, and its queue of work. Commands take effect in the order of the calls,
/// whichever thread makes them.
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
  /// See Backend::StepDown.
  std::string StepDown();

 private:
  struct Block {
    std::byte* memory = nullptr;
    int64_t bytes = 0;
  };

  Gpu(int index, const cudaDeviceProp& card);

  std::unique_lock<std::mutex> Lock();
  void Flush();
  void Await();
  void NoteThread();
  std::byte* ReserveScratch(int64_t bytes);
  [[noreturn]] void RefuseAllocation(int64_t bytes) const;

  CUcontext context_;
  cudaDeviceProp card_;
  std::string name_;
  std::mutex mutex_;
  Executor executor_;
  Uploader uploader_;
  CachingAllocator allocator_;
  Block scratch_;
  std::vector<Command> queue_;
  // Kept from reuse until the queue has started, so that commands which have nothing to do with
  // each other share no memory, and can change places.
  std::vector<Block> freed_;
  // Counts flushes and changes of thread. While it stands, the queue's end is one thread's to
  // reorder.
  uint64_t interruptions_ = 0;
  std::thread::id last_thread_;
  std::exception_ptr failure_;  // That Synchronize could not throw.
};

}  // namespace linnet::cuda
