#include "linnet/train/augment.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <span>

#include "linnet/matrix/ops/basic.h"

namespace linnet {
namespace {

// One time mask hides at most this share of an utterance, so that a short word survives it.
constexpr int kTimeMaskDivisor = 5;
// Noise lies this many decibels below the loudest band of the loudest frame.
constexpr double kLoudestNoise = 20;
constexpr double kFaintestNoise = 60;
// In decibels too: how its level varies over the bands, and from frame to frame.
constexpr double kNoiseSlope = 7.5;
constexpr float kNoiseFlutter = 3;

/// A slope and three slow ripples, each within its part of `size`.
std::vector<float> SmoothCurve(int bands, double size, Random& random) {
  std::vector<float> curve(bands);
  for (int ripple = 1; ripple <= 4; ++ripple) {
    const double height = size * random.Uniform(-1, 1) / ripple;
    for (int band = 0; band < bands; ++band)
      curve[band] += height * std::cos(std::numbers::pi * ripple * (band + 0.5) / bands);
  }
  return curve;
}

void Warp(std::span<const float> from, double factor, std::span<float> to) {
  const int last = static_cast<int>(from.size()) - 1;
  for (int band = 0; band <= last; ++band) {
    const double position = std::min<double>(band * factor, last);
    const int below = static_cast<int>(position);
    to[band] = std::lerp(from[below], from[std::min(below + 1, last)], position - below);
  }
}

float LogOfSum(float log_a, float log_b) {
  return std::max(log_a, log_b) + std::log1p(std::exp(-std::abs(log_a - log_b)));
}

CuMatrix<float> Stretch(const CuMatrix<float>& frames, int count) {
  CuMatrix<float> stretched(count, frames.NumCols(), Device::Cpu());
  const int last = frames.NumRows() - 1;
  for (int row = 0; row < count; ++row) {
    const double position =
        std::clamp<double>(SourcePosition(row, count, frames.NumRows()), 0, last);
    const int before = static_cast<int>(position);
    const double share = position - before;
    AddScaled(1 - share, frames.View().Rows(before, 1), share,
              frames.View().Rows(std::min(before + 1, last), 1), stretched.View().Rows(row, 1));
  }
  return stretched;
}

}  // namespace

Augmenter::Augmenter(const AugmentOptions& options, std::vector<float> mean,
                     std::vector<float> per_decibel, int bands)
    : options_(options),
      mean_(std::move(mean)),
      per_decibel_(std::move(per_decibel)),
      bands_(bands) {}

int Augmenter::DrawLength(int frames, Random& random) const {
  return std::max(
      static_cast<int>(std::lround(frames * (1 + options_.time_stretch * random.Uniform(-1, 1)))),
      1);
}

CuMatrix<float> Augmenter::Apply(CuMatrix<float> frames, int length, Random& random) const {
  CuMatrix<float> varied = length == frames.NumRows() ? std::move(frames) : Stretch(frames, length);
  if (options_.ChangesSpectrum()) ChangeSpectrum(varied, random);
  if (options_.gain != 0)
    AddScaled(1, varied, options_.gain * random.Uniform(-1, 1), ViewOf(per_decibel_), varied);
  Mask(varied, random);
  return varied;
}

void Augmenter::ChangeSpectrum(CuMatrix<float>& frames, Random& random) const {
  const float decibel = per_decibel_.front();
  const double factor = 1 + options_.freq_warp * random.Uniform(-1, 1);
  const std::vector<float> response = SmoothCurve(bands_, options_.equalizer * decibel, random);
  std::vector<float> noise;
  if (random.Uniform() < options_.noisy_share) {
    float peak = frames.HostRow(0)[0];
    for (int row = 0; row < frames.NumRows(); ++row)
      peak = std::max(peak, std::ranges::max(frames.HostRow(row)));
    const double level = peak - decibel * random.Uniform(kLoudestNoise, kFaintestNoise);
    noise = SmoothCurve(bands_, kNoiseSlope * decibel, random);
    for (float& band : noise) band += level;
  }
  std::vector<float> warped(bands_);
  for (int row = 0; row < frames.NumRows(); ++row) {
    for (int first = 0; first < frames.NumCols(); first += bands_) {
      const std::span<float> frame = frames.HostRow(row).subspan(first, bands_);
      Warp(frame, factor, warped);
      for (int band = 0; band < bands_; ++band) {
        frame[band] = warped[band] + response[band];
        if (!noise.empty())
          frame[band] =
              LogOfSum(frame[band], noise[band] + kNoiseFlutter * decibel * random.Uniform(-1, 1));
      }
    }
  }
}

void Augmenter::Mask(CuMatrix<float>& frames, Random& random) const {
  const int rows = frames.NumRows();
  const int cols = frames.NumCols();
  const auto hide = [&](int first_row, int height, int first_col, int width) {
    for (int row = first_row; row < first_row + height; ++row) {
      std::copy_n(mean_.begin() + first_col, width, frames.HostRow(row).begin() + first_col);
    }
  };
  for (int mask = 0; mask < options_.freq_masks; ++mask) {
    const int width = random.Below(std::min(options_.freq_mask_width, cols / 2) + 1);
    hide(0, rows, random.Below(cols - width + 1), width);
  }
  const auto time_masks =
      static_cast<int>(options_.time_masks * static_cast<double>(rows) / 100 + random.Uniform());
  for (int mask = 0; mask < time_masks; ++mask) {
    const int height =
        random.Below(std::min(options_.time_mask_width, rows / kTimeMaskDivisor) + 1);
    hide(random.Below(rows - height + 1), height, 0, cols);
  }
}

}  // namespace linnet
