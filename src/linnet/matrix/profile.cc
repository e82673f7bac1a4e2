#include "linnet/matrix/profile.h"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <string_view>
#include <vector>

#include "linnet/base/clock.h"
#include "linnet/matrix/backend.h"

namespace linnet {
namespace {

struct Total {
  std::string_view operation;
  int64_t calls = 0;
  double seconds = 0;
};

std::atomic<bool> profiling = false;
std::mutex mutex;
std::vector<Total> totals;

}  // namespace

void SetProfiling(bool enabled) {
  const std::scoped_lock lock(mutex);
  if (enabled) totals.clear();
  profiling = enabled;
}

std::string ProfileReport() {
  const std::scoped_lock lock(mutex);
  std::ranges::sort(totals, std::greater(), &Total::seconds);
  std::string report = fmt::format("{:<24}{:>12}{:>12}", "operation", "calls", "seconds");
  for (const Total& total : totals) {
    report += fmt::format("\n{:<24}{:>12}{:>12.4f}", total.operation, total.calls, total.seconds);
  }
  return report;
}

ProfileScope::ProfileScope(const char* operation, Device device)
    : operation_(operation), device_(device) {
  if (profiling.load(std::memory_order_relaxed)) start_ = WallSeconds();
}

ProfileScope::~ProfileScope() {
  if (start_ < 0) return;
  device_.GetBackend().Synchronize();
  const double seconds = WallSeconds() - start_;
  const std::scoped_lock lock(mutex);
  auto total = std::ranges::find(totals, std::string_view(operation_), &Total::operation);
  if (total == totals.end()) total = totals.insert(total, Total{operation_});
  ++total->calls;
  total->seconds += seconds;
}

}  // namespace linnet
