// How the CPU back end shares an operation among threads.
#pragma once

#include <algorithm>
#include <cstdint>

#include "linnet/base/thread-pool.h"

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

namespace linnet::cpu {

// Below these amounts of work for each thread, handing it over costs more than it saves.
inline constexpr int64_t kElementsPerThread = 8192;
inline constexpr int64_t kMultiplicationsPerThread = 400'000;

/// Decaying gradients reach denormal numbers, which x86 handles a hundred times slower. They count
/// as zero inside our kernels only, so a host program's arithmetic does not change.
class FlushDenormals {
#ifdef __x86_64__
 public:
  FlushDenormals() : saved_(_mm_getcsr()) { _mm_setcsr(saved_ | kFlushResultsAndInputs); }
  ~FlushDenormals() { _mm_setcsr(saved_); }

 private:
  static constexpr unsigned kFlushResultsAndInputs = 0x8040;
  unsigned saved_;
#endif
};

/// Cuts [0, count) into a range for each thread, but into no more than `most`.
template <typename Work>
void ForRanges(int count, int64_t most, const Work& work) {
  const int ranges =
      most < 2 ? 1 : static_cast<int>(std::min<int64_t>({most, count, NumThreads()}));
  const auto run = [&](int64_t range) {
    [[maybe_unused]] const FlushDenormals flush;
    work(static_cast<int>(count * range / ranges), static_cast<int>(count * (range + 1) / ranges));
  };
  if (ranges == 1) {
    run(0);
  } else {
    ParallelFor(ranges, run);
  }
}

}  // namespace linnet::cpu
