#include "linnet/feat/audio.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "linnet/base/text.h"
#include "linnet/feat/audio-reader.h"

namespace linnet {
namespace {

/// A WAV file that other data follows; its header gives its size.
std::string ReadEmbeddedWav(Input& input) {
  std::string bytes = input.ReadUpTo(8);
  if (bytes.size() < 8 || !bytes.starts_with("RIFF"))
    throw Error("found {}, expected a WAV file", Quoted(bytes));
  uint32_t size = 0;
  std::memcpy(&size, bytes.data() + 4, sizeof(size));
  bytes += input.ReadUpTo(size);
  Require(bytes.size() - 8 == size, "the data ends early, inside a WAV file of {} bytes", size);
  return bytes;
}

}  // namespace

std::vector<float> Audio::Channel(int channel) const {
  Require(channel >= 0 && channel < channels,
          "there is no channel {}: the audio has {}, counted from 0", channel, channels);
  std::vector<float> picked(NumFrames());
  for (size_t i = 0; i < picked.size(); ++i) picked[i] = samples[i * channels + channel];
  return picked;
}

std::vector<float> Audio::Mono() const {
  if (channels == 1) return samples;
  std::vector<float> mixed(NumFrames());
  for (size_t i = 0; i < mixed.size() * channels; ++i)
    mixed[i / channels] += samples[i] / static_cast<float>(channels);
  return mixed;
}

Audio ReadAudioFile(std::string_view rxfilename) {
  Input input(rxfilename);
  return AtPosition(input.Name(), [&] {
    Audio audio = AudioReader(input).ReadRest();
    input.Finish();
    return audio;
  });
}

void ReadInBlocks(ValueSource& source, FunctionRef<void(AudioReader&)> read) {
  AtPosition(source.input.Name(), [&] {
    Input embedded(source.alone ? "" : ReadEmbeddedWav(source.input), "");
    AudioReader reader(source.alone ? source.input : embedded);
    read(reader);
  });
}

std::vector<float> FromUnitScale(std::span<const float> samples, std::vector<float> memory) {
  constexpr float kLoudest = 16;  // Far beyond clipping, and far below speech in 16-bit numbers.
  // Counted first, because a loop that may throw is not vectorised.
  const auto is_bad = [](float sample) { return !(std::abs(sample) <= kLoudest); };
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

void ReadValue(ValueSource& source, Audio& value) {
  ReadInBlocks(source, [&](AudioReader& reader) { value = reader.ReadRest(); });
}

}  // namespace linnet
