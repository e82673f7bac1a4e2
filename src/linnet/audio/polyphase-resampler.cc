#include "linnet/audio/polyphase-resampler.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <numeric>

namespace linnet {
namespace {

// Of the lower rate's Nyquist frequency: flat to 0.913, and 100 dB down from 1.
constexpr double kCutoff = 0.953;
constexpr double kKaiserBeta = 10;
constexpr double kHalfLength = 72;  // In samples of the lower rate.
constexpr int64_t kMostPhases = 320;
constexpr int64_t kSumLanes = 8;

double BesselI0(double x) {
  double sum = 1;
  double term = 1;
  for (int k = 1; term > 1e-9 * sum; ++k) {
    term *= x * x / (4.0 * k * k);
    sum += term;
  }
  return sum;
}

}  // namespace

PolyphaseResampler::PolyphaseResampler(double from_rate, double to_rate)
    : up_(std::max<int64_t>(std::llround(to_rate), 1)),
      down_(std::max<int64_t>(std::llround(from_rate), 1)) {
  const int64_t common = std::gcd(up_, down_);
  up_ /= common;
  down_ /= common;
  const double narrowing = std::min(to_rate / from_rate, 1.0);
  phases_ = std::min(up_, kMostPhases);
  half_ = std::llround(std::ceil(kHalfLength / narrowing / kSumLanes)) * kSumLanes;
  history_ = SampleQueue(1 - half_);
  history_.PushZeros(half_ - 1);
  const double band = kCutoff * narrowing;
  const double gain = band / BesselI0(kKaiserBeta);
  for (int64_t phase = 0; phase <= phases_; ++phase) {
    for (int64_t tap = 1 - half_; tap <= half_; ++tap) {
      const double time =
          static_cast<double>(tap) - static_cast<double>(phase) / static_cast<double>(phases_);
      const double angle = std::numbers::pi * band * time;
      const double window =
          BesselI0(kKaiserBeta * std::sqrt(1 - std::pow(time / static_cast<double>(half_), 2)));
      taps_.push_back(
          static_cast<float>(gain * window * (angle == 0 ? 1 : std::sin(angle) / angle)));
    }
  }
}

float PolyphaseResampler::Filter(int64_t phase, const float* samples) const {
  // Separate sums, so that the compiler may use vectors.
  std::array<float, kSumLanes> sums{};
  const float* taps = &taps_[phase * 2 * half_];
  for (int64_t first = 0; first < 2 * half_; first += kSumLanes) {
    for (int64_t lane = 0; lane < kSumLanes; ++lane)
      sums[lane] += taps[first + lane] * samples[first + lane];
  }
  return std::reduce(sums.begin(), sums.end());
}

void PolyphaseResampler::Accept(std::span<const float> samples, bool last,
                                std::vector<float>& out) {
  history_.Push(samples);
  const int64_t received = history_.End();
  if (last) history_.PushZeros(half_ + 1);
  const int64_t end =
      last ? (2 * received * up_ + down_) / (2 * down_) : (received - half_) * up_ / down_;
  for (; next_output_ < end; ++next_output_) {
    const int64_t position = next_output_ * down_;
    const float* window = &history_.All()[position / up_ + 1 - half_ - history_.Begin()];
    const int64_t phase = position % up_ * phases_;
    const float before = Filter(phase / up_, window);
    const float share = static_cast<float>(phase % up_) / static_cast<float>(up_);
    out.push_back(share == 0 ? before : std::lerp(before, Filter(phase / up_ + 1, window), share));
  }
  history_.DropBefore(std::min(next_output_ * down_ / up_ + 1 - half_, received));
}

}  // namespace linnet
