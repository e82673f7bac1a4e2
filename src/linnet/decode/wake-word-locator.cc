#include "linnet/decode/wake-word-locator.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace linnet {
namespace {

constexpr double kLoudnessStepSeconds = 0.01;
// As long as a stop consonant's silence may last inside a word.
constexpr double kLongestGapSeconds = 0.2;
constexpr float kRangeOfWord = 30;  // In decibels.

/// Halfway from the background to the peak, but no further from the peak than a word's sounds lie.
float LeastLoud(std::span<const float> decibels) {
  std::vector<float> sorted(decibels.begin(), decibels.end());
  std::ranges::sort(sorted);
  const float background = sorted[sorted.size() / 10];
  return std::max((background + sorted.back()) / 2, sorted.back() - kRangeOfWord);
}

}  // namespace

WakeWordLocator::WakeWordLocator(double before, double after, double rate, double offset)
    : before_(before),
      after_(after),
      offset_(offset),
      step_samples_(std::max<int64_t>(std::llround(kLoudnessStepSeconds * rate), 1)),
      step_seconds_(static_cast<double>(step_samples_) / rate) {}

void WakeWordLocator::Accept(std::span<const float> samples) {
  while (!samples.empty()) {
    const auto part = samples.first(std::min<size_t>(samples.size(), step_samples_ - samples_));
    samples = samples.subspan(part.size());
    for (const float sample : part) energy_ += sample * sample;
    samples_ += std::ssize(part);
    if (samples_ < step_samples_) return;
    const double power = energy_ / static_cast<double>(samples_);
    decibels_.Push(std::array{static_cast<float>(10 * std::log10(1 + power))});
    energy_ = 0;
    samples_ = 0;
  }
}

int64_t WakeWordLocator::StepAt(double seconds) const {
  return std::llround((seconds - offset_) / step_seconds_);
}

void WakeWordLocator::ForgetBefore(double seconds) {
  decibels_.DropBefore(StepAt(seconds - before_));
}

void WakeWordLocator::Locate(Word& detection) const {
  // Later audio may not have come yet, and must not change the result.
  const int64_t first = decibels_.Clamp(StepAt(detection.start - before_));
  const std::span<const float> heard = decibels_.Between(first, StepAt(detection.end + after_) - 1);
  const int64_t size = std::ssize(heard);
  int64_t end = std::clamp<int64_t>(StepAt(detection.start + after_) - first, 0, size);
  int64_t start = end;
  if (end > 0) {
    const float least_loud = LeastLoud(heard.first(end));
    const auto is_loud = [&](int64_t step) { return heard[step] >= least_loud; };
    const int64_t longest_gap = std::llround(kLongestGapSeconds / step_seconds_);
    // The word may still be sounding when the score rises, or be over.
    const int64_t latest_end = std::min(end + longest_gap, size);
    while (end < latest_end && is_loud(end - 1) && is_loud(end)) ++end;
    while (!is_loud(end - 1)) --end;
    start = end - 1;
    for (int64_t step = start; step >= 0 && start - step <= longest_gap; --step) {
      if (is_loud(step)) start = step;
    }
  }
  detection.start = offset_ + step_seconds_ * static_cast<double>(first + start);
  detection.end = offset_ + step_seconds_ * static_cast<double>(first + end);
}

}  // namespace linnet
