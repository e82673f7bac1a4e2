#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <mutex>
#include <set>
#include <utility>

namespace linnet {

/// Keeps freed blocks for the next request of their size, because cudaMalloc and cudaFree wait for
/// the device. Reuse needs no wait as long as all work is queued on one stream.
class CachingAllocator {
 public:
  /// `acquire` returns null when memory has run out.
  CachingAllocator(std::function<std::byte*(int64_t)> acquire,
                   std::function<void(std::byte*)> release)
      : acquire_(std::move(acquire)), release_(std::move(release)) {}
  CachingAllocator(const CachingAllocator&) = delete;
  CachingAllocator& operator=(const CachingAllocator&) = delete;
  ~CachingAllocator() { ReleaseIdle(); }

  /// Null if there is no room even without the idle blocks.
  std::byte* Allocate(int64_t bytes) {
    const int64_t size = BlockSize(bytes);
    const std::scoped_lock lock(mutex_);
    // The lowest address, so that steps which repeat get the same blocks, and can share a graph.
    if (const auto block = idle_.lower_bound({size, nullptr});
        block != idle_.end() && block->first == size)
      return idle_.extract(block).value().second;
    if (std::byte* memory = acquire_(size)) return memory;
    ReleaseIdle();
    return acquire_(size);
  }

  void Free(std::byte* memory, int64_t bytes) {
    const std::scoped_lock lock(mutex_);
    idle_.emplace(BlockSize(bytes), memory);
  }

 private:
  /// Eight sizes between powers of two: batches of similar length share blocks, and waste little.
  static int64_t BlockSize(int64_t bytes) {
    const auto power = static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(bytes)));
    const int64_t unit = std::max<int64_t>(power / 8, 512);
    return (bytes + unit - 1) / unit * unit;
  }

  void ReleaseIdle() {
    for (const auto& [size, memory] : idle_) release_(memory);
    idle_.clear();
  }

  std::function<std::byte*(int64_t)> acquire_;
  std::function<void(std::byte*)> release_;
  std::mutex mutex_;
  std::set<std::pair<int64_t, std::byte*>> idle_;
};

}  // namespace linnet
