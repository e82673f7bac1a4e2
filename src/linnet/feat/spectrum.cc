#include "linnet/feat/spectrum.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "linnet/base/text.h"

namespace linnet {
namespace {

double Taper(const FrontendOptions& options, double angle) {
  const std::string& type = options.window_type;
  const double hann = 0.5 - 0.5 * std::cos(angle);
  if (type == "povey") return std::pow(hann, 0.85);
  if (type == "hanning" || type == "periodic-hanning") return hann;
  if (type == "hamming") return 0.54 - 0.46 * std::cos(angle);
  if (type == "sine") return std::sin(angle / 2);
  if (type == "rectangular") return 1;
  if (type == "blackman") {
    return options.blackman_coeff - 0.5 * std::cos(angle) +
           (0.5 - options.blackman_coeff) * std::cos(2 * angle);
  }
  throw Error(
      "window type: {}",
      Mismatch(type, "povey, hamming, hanning, periodic-hanning, sine, blackman or rectangular"));
}

}  // namespace

std::vector<float> TaperOf(const FrontendOptions& options) {
  if (!options.window.empty()) return options.window;
  std::vector<float> taper(options.SpectrumSamples());
  const auto length = static_cast<int>(taper.size());
  // A periodic window ends one sample before it would start again.
  const int period = options.window_type == "periodic-hanning" ? length : length - 1;
  for (int i = 0; i < length; ++i)
    taper[i] = static_cast<float>(Taper(options, 2 * std::numbers::pi * i / period));
  return taper;
}

SpectrumQueue::SpectrumQueue(const FrontendOptions& options)
    : fft_(options.IsSamples() ? 2 : options.FftSize()) {
  if (options.IsSamples()) return;
  samples_.resize(options.FftSize());
  bins_.resize(options.FftSize() / 2 + 1);
  bands_.resize(options.NumBands());
}

void SpectrumQueue::Add(const Steps& steps, std::span<const float> samples,
                        std::span<float> bands) {
  const int lane = count_++;
  for (size_t i = 0; i < steps.taper.size(); ++i) samples_[i][lane] = samples[i] * steps.taper[i];
  waiting_[lane] = bands;
  if (count_ == kFftLanes) Flush(steps);
}

void SpectrumQueue::Flush(const Steps& steps) {
  if (count_ == 0) return;
  fft_.Powers(samples_, bins_);
  if (!steps.power) {
    for (FftLanes& bin : bins_) {
      for (int lane = 0; lane < kFftLanes; ++lane) bin[lane] = std::sqrt(bin[lane]);
    }
  }
  steps.filters.Apply(bins_, bands_);
  for (int lane = 0; lane < count_; ++lane) {
    for (size_t band = 0; band < bands_.size(); ++band) waiting_[lane][band] = bands_[band][lane];
  }
  count_ = 0;
}

}  // namespace linnet
