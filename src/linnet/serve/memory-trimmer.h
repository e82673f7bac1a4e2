#pragma once

#include <malloc.h>

#include <condition_variable>
#include <thread>

namespace linnet::serve {

/// While this lasts, freed memory goes back to the system within seconds. Left alone, glibc keeps
/// the most that each of its many arenas has ever held, and a server seems to leak.
class MemoryTrimmer {
#ifdef __GLIBC__
 public:
  MemoryTrimmer() {
    // malloc_trim does not reach the free end of a thread's arena, which may grow to 64 MiB.
    constexpr int kMostSpareBytes = 1 << 20;
    mallopt(M_TRIM_THRESHOLD, kMostSpareBytes);
    // Once one threshold is set, the other no longer rises by itself to spare the system calls.
    constexpr int kLeastMappedBytes = 32 << 20;
    mallopt(M_MMAP_THRESHOLD, kLeastMappedBytes);
  }

 private:
  static void TrimUntil(const std::stop_token& stop) {
    constexpr std::chrono::seconds kInterval{5};
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any timer;
    while (!timer.wait_for(lock, stop, kInterval, [&] { return stop.stop_requested(); }))
      malloc_trim(0);
  }

  std::jthread thread_{TrimUntil};
#endif
};

}  // namespace linnet::serve
