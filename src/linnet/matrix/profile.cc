#include "linnet/matrix/profile.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <map>
#include <mutex>
#include <string_view>
#include <vector>

#include "linnet/base/clock.h"
#include "linnet/matrix/backend.h"

namespace linnet {
namespace {

struct Total {
  int64_t calls = 0;
  int64_t timed_calls = 0;
  double first_seconds = 0;  // Apart, because it includes loading the kernel.
  double later_seconds = 0;

  double Seconds() const {
    return first_seconds +
           later_seconds * static_cast<double>(calls - 1) / std::max<double>(timed_calls - 1, 1);
  }
};

std::atomic<Profiling> profiling = Profiling::kOff;
std::mutex mutex;
std::map<std::string_view, Total> totals;

bool IsSampled(int64_t call) {
  // A prime, so that it does not keep step with a network's layers.
  constexpr int kPeriod = 1021;
  return call < kPeriod ? std::has_single_bit(static_cast<uint64_t>(call)) : call % kPeriod == 0;
}

}  // namespace

void SetProfiling(Profiling mode) {
  const std::scoped_lock lock(mutex);
  if (mode != Profiling::kOff) totals.clear();
  profiling = mode;
}

std::string ProfileReport() {
  const std::scoped_lock lock(mutex);
  std::vector<std::pair<std::string_view, Total>> rows(totals.begin(), totals.end());
  std::ranges::sort(rows, std::greater(), [](const auto& row) { return row.second.Seconds(); });
  std::string report = fmt::format("{:<24}{:>12}{:>12}", "operation", "calls", "seconds");
  for (const auto& [operation, total] : rows)
    report += fmt::format("\n{:<24}{:>12}{:>12.4f}", operation, total.calls, total.Seconds());
  return report;
}

ProfileScope::ProfileScope(const char* operation, Device device)
    : operation_(operation), device_(device) {
  const Profiling mode = profiling.load(std::memory_order_relaxed);
  if (mode == Profiling::kOff) return;
  if (const std::scoped_lock lock(mutex);
      !IsSampled(++totals[operation].calls) && mode == Profiling::kSampled)
    return;
  device.GetBackend().Synchronize();
  start_ = WallSeconds();
}

ProfileScope::~ProfileScope() {
  if (start_ < 0) return;
  device_.GetBackend().Synchronize();
  const double seconds = WallSeconds() - start_;
  const std::scoped_lock lock(mutex);
  Total& total = totals[operation_];
  (total.timed_calls++ == 0 ? total.first_seconds : total.later_seconds) += seconds;
}

}  // namespace linnet
