#pragma once

#include <array>
#include <condition_variable>
#include <mutex>

namespace linnet {

/// Two slots that one thread fills and another empties, in turn. They keep their memory.
template <typename T>
class HandOver {
 public:
  /// Waits for a free slot. Null once closed.
  T* StartFilling() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return closed_ || filled_ - emptied_ < slots_.size(); });
    return closed_ ? nullptr : &slots_[filled_ % slots_.size()];
  }
  void FinishFilling() {
    Change([this] { ++filled_; });
  }

  /// The oldest full slot. Null if there is none and either `wait` is false or it is closed.
  T* StartEmptying(bool wait) {
    std::unique_lock lock(mutex_);
    if (wait) changed_.wait(lock, [this] { return closed_ || filled_ > emptied_; });
    return filled_ > emptied_ ? &slots_[emptied_ % slots_.size()] : nullptr;
  }
  void FinishEmptying() {
    Change([this] { ++emptied_; });
  }

  void Close() {
    Change([this] { closed_ = true; });
  }

 private:
  void Change(const auto& change) {
    const std::scoped_lock lock(mutex_);
    change();
    changed_.notify_all();
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::array<T, 2> slots_;
  size_t filled_ = 0;
  size_t emptied_ = 0;
  bool closed_ = false;
};

}  // namespace linnet
