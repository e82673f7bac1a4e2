#include "linnet/app/transcribe/audio-progress.h"

#include <sys/stat.h>
#include <unistd.h>

#include <cmath>

namespace linnet {
namespace {

/// The program that reads it, such as tee or less, may print on the terminal at any moment.
bool OutputIsPiped() {
  struct stat output{};
  return fstat(STDOUT_FILENO, &output) == 0 &&
         (S_ISFIFO(output.st_mode) || S_ISSOCK(output.st_mode));
}

}  // namespace

AudioProgress::AudioProgress() : is_wanted_(isatty(STDERR_FILENO) != 0 && !OutputIsPiped()) {}

void AudioProgress::Show(JobPart part, double share, std::string_view key) {
  constexpr int64_t kSteps = 1'000'000;
  if (!is_wanted_ || part.size == 0) {
    Hide();
    return;
  }
  const int64_t done = std::llround(kSteps * (part.start + share * part.size));
  if (!bar_) bar_.emplace(kSteps, done);
  bar_->Update(done, key);
}

OutputBesideBar::OutputBesideBar() : is_terminal_(isatty(STDOUT_FILENO) != 0) {}

void OutputBesideBar::Flush() {
  size_t count = held_.size();
  if (is_terminal_ && ProgressBar::IsInUse()) {
    const size_t newline = held_.rfind('\n');
    if (newline == std::string::npos) return;
    count = newline + 1;
    ProgressBar::Erase();
  }
  output_.Write(std::string_view(held_).substr(0, count));
  held_.erase(0, count);
  output_.Flush();
}

}  // namespace linnet
