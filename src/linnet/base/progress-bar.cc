#include "linnet/base/progress-bar.h"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <string>

#include "linnet/base/clock.h"

namespace linnet {
namespace {

constexpr int kBarWidth = 24;
constexpr double kRedrawSeconds = 0.1;

// There is one standard error, and any thread may log to it.
std::atomic<int> bars_in_use = 0;
std::atomic<bool> bar_is_visible = false;

int TerminalWidth() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

}  // namespace

ProgressBar::ProgressBar(int64_t total, int64_t first)
    : total_(total), first_(first), terminal_(isatty(STDERR_FILENO) != 0), start_(WallSeconds()) {
  if (terminal_) ++bars_in_use;
}

ProgressBar::~ProgressBar() {
  Erase();
  if (terminal_) --bars_in_use;
}

bool ProgressBar::IsInUse() { return bars_in_use > 0; }

void ProgressBar::Update(int64_t done, std::string_view status) {
  if (!terminal_ || done <= first_) return;
  const double now = WallSeconds();
  if (bar_is_visible && now - last_drawn_ < kRedrawSeconds) return;
  const double share = std::min(1.0, static_cast<double>(done) / static_cast<double>(total_));
  const auto left = static_cast<int>((now - start_) * (total_ - done) / (done - first_));
  const std::string bar(static_cast<size_t>(share * kBarWidth), '#');
  const std::string line = fmt::format("[{:<{}}] {:3.0f}%  {}:{:02} left  {}", bar, kBarWidth,
                                       100 * share, left / 60, left % 60, status);
  // A line that wraps could not be erased.
  std::fprintf(stderr, "\r%.*s\033[K", TerminalWidth() - 1, line.c_str());
  bar_is_visible = true;
  last_drawn_ = now;
}

void ProgressBar::PrintLine(std::string_view line) {
  Erase();
  fmt::print(stderr, "{}\n", line);
}

void ProgressBar::Erase() {
  if (bar_is_visible.exchange(false)) std::fputs("\r\033[K", stderr);
}

}  // namespace linnet
