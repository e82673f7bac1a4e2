#include "linnet/base/thread-pool.h"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

#include "linnet/base/error.h"

namespace linnet {
namespace {

constexpr int kMostThreads = 1024;
// Operations follow each other within microseconds, and waking a sleeping thread takes longer.
constexpr int kPollsBeforeSleep = 200;

thread_local bool inside_task = false;

class ThreadPool {
 public:
  ~ThreadPool() { Stop(); }

  int Size() const { return size_; }

  void Resize(int size) {
    const std::scoped_lock lock(owner_);
    Stop();
    size_ = size;
  }

  bool TryRun(int count, FunctionRef<void(int)> task) {
    const std::unique_lock owner(owner_, std::try_to_lock);
    if (!owner) return false;
    while (std::ssize(workers_) < std::min(size_.load(), count) - 1) {
      workers_.emplace_back([this] { Serve(); });
    }
    {
      const std::scoped_lock lock(mutex_);
      task_ = &task;
      count_ = unclaimed_ = unfinished_ = failed_index_ = count;
    }
    work_ready_.notify_all();
    Work();
    Await(work_done_, [this] { return unfinished_ == 0; });
    if (error_) std::rethrow_exception(std::exchange(error_, nullptr));
    return true;
  }

 private:
  template <typename Condition>
  void Await(std::condition_variable& signal, const Condition& condition) {
    for (int poll = 0; poll < kPollsBeforeSleep; ++poll) {
      if (condition()) return;
      std::this_thread::yield();
    }
    std::unique_lock lock(mutex_);
    signal.wait(lock, condition);
  }

  void Serve() {
    while (!stopping_) {
      Await(work_ready_, [this] { return unclaimed_ > 0 || stopping_; });
      Work();
    }
  }

  void Work() {
    inside_task = true;
    std::unique_lock lock(mutex_);
    while (unclaimed_ > 0) {
      const int index = count_ - unclaimed_--;
      lock.unlock();
      std::exception_ptr error;
      try {
        (*task_)(index);
      } catch (...) {
        error = std::current_exception();
      }
      lock.lock();
      if (error && index < failed_index_) {
        failed_index_ = index;
        error_ = std::move(error);
      }
      if (--unfinished_ == 0) work_done_.notify_one();
    }
    inside_task = false;
  }

  void Stop() {
    {
      const std::scoped_lock lock(mutex_);
      stopping_ = true;
    }
    work_ready_.notify_all();
    workers_.clear();
    stopping_ = false;
  }

  std::mutex owner_;  // Held by the thread whose tasks are running.
  std::atomic<int> size_ = 1;
  std::vector<std::jthread> workers_;

  std::mutex mutex_;  // Guards writes to all below; the atomics are also polled without it.
  std::condition_variable work_ready_;
  std::condition_variable work_done_;
  const FunctionRef<void(int)>* task_ = nullptr;
  int count_ = 0;
  std::atomic<int> unclaimed_ = 0;
  std::atomic<int> unfinished_ = 0;
  std::atomic<bool> stopping_ = false;
  int failed_index_ = 0;
  std::exception_ptr error_;
};

ThreadPool& Pool() {
  static ThreadPool pool;
  return pool;
}

}  // namespace

int AvailableCores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof(cores), &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

void SetNumThreads(int count) {
  Require(count >= 1 && count <= kMostThreads, "found {} threads, expected 1 to {}", count,
          kMostThreads);
  Pool().Resize(count);
}

int NumThreads() { return inside_task ? 1 : Pool().Size(); }

void ParallelFor(int count, FunctionRef<void(int)> task) {
  if (count > 1 && NumThreads() > 1 && Pool().TryRun(count, task)) return;
  for (int index = 0; index < count; ++index) task(index);
}

}  // namespace linnet
