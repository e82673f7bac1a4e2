#include "linnet/feat/spectrum.h"

#include <kiss_fftr.h>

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

Spectrum::Spectrum(int size)
    : plan_(kiss_fftr_alloc(size, 0, nullptr, nullptr), std::free),
      input_(size),
      bins_(size / 2 + 1),
      values_(bins_.size()) {
  if (!plan_) throw std::bad_alloc();
}

std::span<const float> Spectrum::Compute(bool power) {
  kiss_fftr(static_cast<kiss_fftr_cfg>(plan_.get()), input_.data(),
            reinterpret_cast<kiss_fft_cpx*>(bins_.data()));
  std::ranges::transform(bins_, values_.begin(), [power](std::complex<float> bin) {
    const float square = bin.real() * bin.real() + bin.imag() * bin.imag();
    return power ? square : std::sqrt(square);
  });
  return values_;
}

}  // namespace linnet
