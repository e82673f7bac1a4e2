#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "linnet/base/function-ref.h"
#include "linnet/io/table-values.h"

namespace linnet {

class AudioReader;

/// A recording. As in Kaldi, samples have the scale of 16-bit integers, whatever the file's depth.
struct Audio {
  static constexpr float kFullScale = 32768;

  int rate = 0;
  int channels = 1;
  std::vector<float> samples;  // The channels take turns.

  int64_t NumFrames() const { return std::ssize(samples) / channels; }
  double Seconds() const { return static_cast<double>(NumFrames()) / rate; }
  std::vector<float> Channel(int channel) const;
  /// The mean of the channels.
  std::vector<float> Mono() const;
  /// One channel, or for -1 their mean.
  std::vector<float> Pick(int channel) const { return channel < 0 ? Mono() : Channel(channel); }
};

/// Any format that libsndfile reads.
Audio ReadAudioFile(std::string_view rxfilename);

/// Samples between -1 and 1, as most audio libraries give them, on Audio's scale. The result
/// takes over `memory`.
std::vector<float> FromUnitScale(std::span<const float> samples, std::vector<float> memory = {});

/// A script may name any audio file; an archive holds WAV files.
void ReadValue(ValueSource& source, Audio& value);
void ReadInBlocks(ValueSource& source, FunctionRef<void(AudioReader&)> read);

}  // namespace linnet
