#include "linnet/base/thread-pool.h"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <deque>
#include <exception>
#include <mutex>
#include <thread>
#include <utility>

#include "linnet/base/error.h"

namespace linnet {
namespace {

constexpr int kMostThreads = 1024;
// Operations follow each other within microseconds, and waking a sleeping thread takes longer.
constexpr int kPollsBeforeYield = 100;
constexpr std::chrono::microseconds kPollingTime{300};

thread_local bool inside_task = false;

class InsideTask {
 public:
  InsideTask() : before_(std::exchange(inside_task, true)) {}
  ~InsideTask() { inside_task = before_; }

 private:
  bool before_;
};

void Relax() {
#ifdef __x86_64__
  __builtin_ia32_pause();
#endif
}

/// One worker's mailbox. Worker w starts with task w + 1, so the same share of an operation's data
/// stays in its cache from call to call.
class alignas(64) Mailbox {
 public:
  enum State : int { kIdle, kPosted, kRunning, kStop };  // NOLINT(performance-enum-size): a futex.

  void Set(State state) {
    state_ = state;
    state_.notify_one();
  }
  bool Change(State from, State to) { return state_.compare_exchange_strong(from, to); }

  State AwaitOtherThan(State old) {
    for (int poll = 0; poll < kPollsBeforeYield && state_ == old; ++poll) Relax();
    if (state_ == old) {
      const auto deadline = std::chrono::steady_clock::now() + kPollingTime;
      while (state_ == old && std::chrono::steady_clock::now() < deadline)
        std::this_thread::yield();
      state_.wait(old);
    }
    return state_;
  }

 private:
  std::atomic<State> state_ = kIdle;
};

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
    const int helpers = std::min(size_.load(), count) - 1;
    while (std::ssize(workers_) < helpers) {
      Worker& worker = workers_.emplace_back();
      worker.thread = std::jthread([this, &worker, index = workers_.size()] {
        Serve(worker.mailbox, static_cast<int>(index));
      });
    }
    task_ = &task;
    count_ = failed_index_ = count;
    next_ = helpers + 1;
    for (int w = 0; w < helpers; ++w) workers_[w].mailbox.Set(Mailbox::kPosted);
    WorkFrom(0);
    // A worker that has not started may have no core, so its task is taken back.
    for (int w = 0; w < helpers; ++w) {
      if (workers_[w].mailbox.Change(Mailbox::kPosted, Mailbox::kIdle)) WorkFrom(w + 1);
    }
    for (int w = 0; w < helpers; ++w) workers_[w].mailbox.AwaitOtherThan(Mailbox::kRunning);
    if (error_) std::rethrow_exception(std::exchange(error_, nullptr));
    return true;
  }

 private:
  struct Worker {
    Mailbox mailbox;
    std::jthread thread;
  };

  void Serve(Mailbox& mailbox, int index) {
    while (mailbox.AwaitOtherThan(Mailbox::kIdle) != Mailbox::kStop) {
      if (!mailbox.Change(Mailbox::kPosted, Mailbox::kRunning)) continue;
      WorkFrom(index);
      mailbox.Set(Mailbox::kIdle);
    }
  }

  void WorkFrom(int index) {
    const InsideTask inside;
    for (; index < count_; index = next_ < count_ ? next_++ : count_) {
      try {
        (*task_)(index);
      } catch (...) {
        const std::scoped_lock lock(error_mutex_);
        if (index < failed_index_) error_ = std::current_exception();
        failed_index_ = std::min(failed_index_, index);
      }
    }
  }

  void Stop() {
    for (Worker& worker : workers_) worker.mailbox.Set(Mailbox::kStop);
    workers_.clear();
  }

  std::mutex owner_;  // Held by the thread whose tasks are running.
  std::atomic<int> size_ = 1;
  std::deque<Worker> workers_;

  const FunctionRef<void(int)>* task_ = nullptr;
  int count_ = 0;
  std::atomic<int> next_ = 0;
  std::mutex error_mutex_;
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

void WithoutPool(FunctionRef<void()> work) {
  const InsideTask inside;
  work();
}

void ParallelFor(int count, FunctionRef<void(int)> task) {
  if (count > 1 && NumThreads() > 1 && Pool().TryRun(count, task)) return;
  for (int index = 0; index < count; ++index) task(index);
}

}  // namespace linnet
