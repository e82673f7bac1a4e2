#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "linnet/io/table-values.h"

namespace linnet {

/// A recording. As in Kaldi, samples have the scale of 16-bit integers, whatever the file's depth.
struct Audio {
  int rate = 0;
  int channels = 1;
  std::vector<float> samples;  // The channels take turns.

  int64_t NumFrames() const { return std::ssize(samples) / channels; }
  double Seconds() const { return static_cast<double>(NumFrames()) / rate; }
  std::vector<float> Channel(int channel) const;
  /// The mean of the channels.
  std::vector<float> Mono() const;
};

/// Any format that libsndfile reads.
Audio DecodeAudio(std::string_view bytes);
Audio ReadAudioFile(std::string_view rxfilename);
/// One channel of signed 16-bit little-endian samples, with no header.
Audio DecodeRawAudio(std::string_view bytes, int rate);

/// Samples between -1 and 1, as most audio libraries give them, on Audio's scale.
std::vector<float> FromUnitScale(std::span<const float> samples);

/// A script may name any audio file; an archive holds WAV files.
void ReadValue(ValueSource& source, Audio& value);

}  // namespace linnet
