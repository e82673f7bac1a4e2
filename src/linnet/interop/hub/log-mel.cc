#include "linnet/interop/hub/log-mel.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace linnet {
namespace {

// Slaney's scale is linear up to 1 kHz, and then takes 27 steps to 6.4 kHz.
constexpr double kBendHertz = 1000;
constexpr double kBendMels = 15;
double LogStep() { return std::log(6.4) / 27; }

double SlaneyMels(double hertz) {
  return hertz < kBendHertz ? hertz * kBendMels / kBendHertz
                            : kBendMels + std::log(hertz / kBendHertz) / LogStep();
}

double SlaneyHertz(double mels) {
  return mels < kBendMels ? mels * kBendHertz / kBendMels
                          : kBendHertz * std::exp((mels - kBendMels) * LogStep());
}

CuMatrix<float> SlaneyFilters(int rate, int fft_size, int bands) {
  const auto edge = [&](int index) {
    return SlaneyHertz(SlaneyMels(rate / 2.0) * index / (bands + 1));
  };
  CuMatrix<float> filters(bands, fft_size / 2 + 1, Device::Cpu());
  for (int band = 0; band < bands; ++band) {
    const double low = edge(band);
    const double centre = edge(band + 1);
    const double high = edge(band + 2);
    for (int bin = 0; float& weight : filters.HostRow(band)) {
      const double hertz = static_cast<double>(bin++) * rate / fft_size;
      const double height =
          std::min((hertz - low) / (centre - low), (high - hertz) / (high - centre));
      weight = static_cast<float>(std::max(height, 0.0) * 2 / (high - low));
    }
  }
  return filters;
}

}  // namespace

FrontendOptions CentredLogMel(int rate, int window, int fft_size, int hop, int bands) {
  constexpr int kMostBands = 4096;
  constexpr int kLongestFft = 1 << 14;
  Require(rate > 0 && bands > 0 && bands <= kMostBands,
          "found {} Hz and {} mel bands, expected a positive rate and 1 to {} bands", rate, bands,
          kMostBands);
  const bool rounds_up = std::cmp_equal(fft_size, std::bit_ceil(static_cast<unsigned>(window)));
  Require(window % 2 == 0 && hop > 0 && hop <= window / 2 && fft_size <= kLongestFft &&
              (fft_size == window || rounds_up),
          "found windows of {} samples every {} and an FFT of {}, expected even windows that "
          "overlap by half or more, and an FFT of their size or the next power of two",
          window, hop, fft_size);
  FrontendOptions options{.type = "spectrum"};
  options.Complete([](std::string_view /*flag*/) { return false; });
  options.sample_frequency = static_cast<float>(rate);
  options.frame_samples = window;
  options.shift_samples = hop;
  options.round_to_power_of_two = fft_size != window;
  options.pad_left = window / 2;
  options.pad_right = window / 2 - hop;
  options.use_log_fbank = true;
  options.filters = SlaneyFilters(rate, fft_size, bands);
  return options;
}

}  // namespace linnet
