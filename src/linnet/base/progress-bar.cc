#include "linnet/base/progress-bar.h"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <string>

#include "linnet/base/clock.h"

namespace linnet {
namespace {

constexpr int kBarWidth = 24;
constexpr double kRedrawSeconds = 0.1;

int TerminalWidth() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

}  // namespace

ProgressBar::ProgressBar(int64_t total, int64_t first)
    : total_(total), first_(first), terminal_(isatty(STDERR_FILENO) != 0), start_(WallSeconds()) {}

ProgressBar::~ProgressBar() { Erase(); }

void ProgressBar::Update(int64_t done, std::string_view status) {
  if (!terminal_ || done <= first_) return;
  const double now = WallSeconds();
  if (visible_ && now - last_drawn_ < kRedrawSeconds) return;
  const double share = std::min(1.0, static_cast<double>(done) / static_cast<double>(total_));
  const auto left = static_cast<int>((now - start_) * (total_ - done) / (done - first_));
  const std::string bar(static_cast<size_t>(share * kBarWidth), '#');
  const std::string line = fmt::format("[{:<{}}] {:3.0f}%  {}:{:02} left  {}", bar, kBarWidth,
                                       100 * share, left / 60, left % 60, status);
  // A line that wraps could not be erased.
  std::fprintf(stderr, "\r%.*s\033[K", TerminalWidth() - 1, line.c_str());
  visible_ = true;
  last_drawn_ = now;
}

void ProgressBar::PrintLine(std::string_view line) {
  Erase();
  fmt::print(stderr, "{}\n", line);
}

void ProgressBar::Erase() {
  if (visible_) std::fputs("\r\033[K", stderr);
  visible_ = false;
}

}  // namespace linnet
