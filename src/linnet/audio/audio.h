#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace linnet {

/// A recording. As in Kaldi, samples have the scale of 16-bit integers, whatever the file's depth.
struct Audio {
  static constexpr float kFullScale = 32768;
  /// In full scales: far beyond clipping, and far below speech in 16-bit numbers.
  static constexpr float kLoudest = 16;

  int rate = 0;
  int channels = 1;
  std::vector<float> samples;  // The channels take turns.

  int64_t NumFrames() const { return std::ssize(samples) / channels; }
  double Seconds() const { return static_cast<double>(NumFrames()) / rate; }
  std::vector<float> Channel(int channel) const;
  /// The mean of the channels, or the first if they cancel.
  std::vector<float> Mono() const;
};

/// Makes one channel of a recording's blocks.
class ChannelMixer {
 public:
  /// A `channel` of -1 is the mean, or the first from where they are seen to cancel.
  ChannelMixer(int channel, std::string name) : channel_(channel), name_(std::move(name)) {}

  std::vector<float> Pick(const Audio& block);

 private:
  int channel_;
  std::string name_;
  double energy_ = 0;
  double mixed_energy_ = 0;
};

/// Samples between -1 and 1, as most audio libraries give them, on Audio's scale. The result
/// takes over `memory`.
std::vector<float> FromUnitScale(std::span<const float> samples, std::vector<float> memory = {});

}  // namespace linnet
