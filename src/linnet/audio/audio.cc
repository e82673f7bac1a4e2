#include "linnet/audio/audio.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "linnet/base/error.h"
#include "linnet/base/log.h"

namespace linnet {
namespace {

double Energy(std::span<const float> samples) {
  return std::inner_product(samples.begin(), samples.end(), samples.begin(), 0.0);
}

}  // namespace

std::vector<float> Audio::Channel(int channel) const {
  Require(channel >= 0 && channel < channels,
          "there is no channel {}: the audio has {}, counted from 0", channel, channels);
  std::vector<float> picked(NumFrames());
  for (size_t i = 0; i < picked.size(); ++i) picked[i] = samples[i * channels + channel];
  return picked;
}

std::vector<float> Audio::Mono() const { return ChannelMixer(-1, "the audio").Pick(*this); }

std::vector<float> ChannelMixer::Pick(const Audio& block) {
  constexpr double kLeastShareLeft = 0.02;
  if (channel_ >= 0) return block.Channel(channel_);
  if (block.channels == 1) return block.samples;
  std::vector<float> mixed(block.NumFrames());
  for (size_t i = 0; i < mixed.size() * block.channels; ++i)
    mixed[i / block.channels] += block.samples[i] / static_cast<float>(block.channels);
  // What the mix would have if the channels were unrelated.
  energy_ += Energy(block.samples) / (block.channels * block.channels);
  mixed_energy_ += Energy(mixed);
  if (mixed_energy_ >= kLeastShareLeft * energy_) return mixed;
  LINNET_WARN("{}: the channels cancel each other, so the first is used; --channel chooses", name_);
  channel_ = 0;
  return block.Channel(channel_);
}

std::vector<float> FromUnitScale(std::span<const float> samples, std::vector<float> memory) {
  // Counted first, because a loop that may throw is not vectorised.
  const auto is_bad = [](float sample) { return !(std::abs(sample) <= Audio::kLoudest); };
  if (std::ranges::count_if(samples, is_bad) > 0) {
    throw Error("found a sample of {}, expected -1 to 1; divide 16-bit values by 32768",
                *std::ranges::find_if(samples, is_bad));
  }
  std::vector<float> scaled = std::move(memory);
  scaled.resize(samples.size());
  std::ranges::transform(samples, scaled.begin(),
                         [](float sample) { return sample * Audio::kFullScale; });
  return scaled;
}

}  // namespace linnet
