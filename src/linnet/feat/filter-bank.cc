#include "linnet/feat/filter-bank.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace linnet {
namespace {

// In float, as in Kaldi: a bin at a filter's very edge gets its weight from the last bits.
float Mel(float hertz) { return 1127 * std::log(1 + hertz / 700); }
float Hertz(float mel) { return 700 * (std::exp(mel / 1127) - 1); }

/// Divides frequencies by the warp factor between two bends, and keeps the band's ends in place.
float Warp(float mel, float low, float high, const FrontendOptions& options) {
  const float factor = options.vtln_warp;
  if (factor == 1) return mel;
  const float upper =
      options.vtln_high + (options.vtln_high < 0 ? options.sample_frequency / 2 : 0);
  const float low_bend = options.vtln_low * std::max(1.0F, factor);
  const float high_bend = upper * std::min(1.0F, factor);
  Require(factor > 0 && low < options.vtln_low && low_bend < high_bend && upper < high,
          "found a warp of {} with bends at {} and {} Hz, expected bends inside the band of {} to "
          "{} Hz",
          factor, options.vtln_low, upper, low, high);
  const float hertz = Hertz(mel);
  if (hertz < low_bend)
    return Mel(std::lerp(low, low_bend / factor, (hertz - low) / (low_bend - low)));
  if (hertz < high_bend) return Mel(hertz / factor);
  return Mel(std::lerp(high, high_bend / factor, (high - hertz) / (high - high_bend)));
}

}  // namespace

FilterBank::FilterBank(const FrontendOptions& options) {
  if (options.IsKaldi()) AddMelFilters(options);
  for (int row = 0; row < options.filters.NumRows(); ++row) AddFilter(options.filters.HostRow(row));
}

/// Most of a filter's weights are usually zeros at its ends.
void FilterBank::AddFilter(std::span<const float> weights) {
  while (!weights.empty() && weights.back() == 0) weights = weights.first(weights.size() - 1);
  const auto first = std::ranges::find_if(weights, [](float weight) { return weight != 0; });
  filters_.push_back({static_cast<int>(first - weights.begin()), {first, weights.end()}});
}

void FilterBank::AddMelFilters(const FrontendOptions& options) {
  const float nyquist = options.sample_frequency / 2;
  const float low = options.low_freq;
  const float high = options.high_freq + (options.high_freq > 0 ? 0 : nyquist);
  Require(low >= 0 && low < high && high <= nyquist,
          "found filters from {} to {} Hz, expected a band within 0 to {} Hz", low, high, nyquist);
  const float spacing = (Mel(high) - Mel(low)) / static_cast<float>(options.num_mel_bins + 1);
  const auto edge = [&](int index) {
    return Warp(Mel(low) + static_cast<float>(index) * spacing, low, high, options);
  };
  const float bin_width = options.sample_frequency / static_cast<float>(options.FftSize());
  std::vector<float> bin_mels(options.FftSize() / 2);
  for (size_t bin = 0; bin < bin_mels.size(); ++bin)
    bin_mels[bin] = Mel(bin_width * static_cast<float>(bin));

  for (int index = 0; index < options.num_mel_bins; ++index) {
    const float left = edge(index);
    const float centre = edge(index + 1);
    const float right = edge(index + 2);
    Filter& filter = filters_.emplace_back();
    auto mel = std::ranges::upper_bound(bin_mels, left);
    filter.first_bin = static_cast<int>(mel - bin_mels.begin());
    for (; mel != bin_mels.end() && *mel < right; ++mel) {
      filter.weights.push_back(*mel <= centre ? (*mel - left) / (centre - left)
                                              : (right - *mel) / (right - centre));
    }
    Require(
        !filter.weights.empty(),
        "mel filter {} of {} covers no bin of a {}-point FFT; use fewer filters or longer frames",
        index + 1, options.num_mel_bins, options.FftSize());
  }
}

void FilterBank::Apply(std::span<const FftLanes> spectrum, std::span<FftLanes> energies) const {
  if (filters_.empty()) std::ranges::copy(spectrum, energies.begin());
  std::ranges::transform(filters_, energies.begin(), [&](const Filter& filter) {
    return std::inner_product(filter.weights.begin(), filter.weights.end(),
                              spectrum.begin() + filter.first_bin, FftLanes{});
  });
}

}  // namespace linnet
