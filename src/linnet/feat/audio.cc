#include "linnet/feat/audio.h"

#include <sndfile.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <memory>
#include <mutex>

#include "linnet/base/text.h"

namespace linnet {
namespace {

constexpr float kFullScale = 32768;
constexpr int kFramesPerRead = 16384;

/// libsndfile's view of bytes in memory: pipes cannot seek, and most formats need to.
struct MemoryFile {
  std::string_view bytes;
  sf_count_t offset = 0;

  static MemoryFile& Of(void* self) { return *static_cast<MemoryFile*>(self); }
  static sf_count_t Length(void* self) { return std::ssize(Of(self).bytes); }
  static sf_count_t Tell(void* self) { return Of(self).offset; }
  static sf_count_t Seek(sf_count_t distance, int whence, void* self) {
    if (whence != SEEK_SET) distance += whence == SEEK_CUR ? Tell(self) : Length(self);
    return Of(self).offset = std::clamp<sf_count_t>(distance, 0, Length(self));
  }
  static sf_count_t Read(void* to, sf_count_t count, void* self) {
    count = static_cast<sf_count_t>(Of(self).bytes.copy(static_cast<char*>(to), count, Tell(self)));
    Of(self).offset += count;
    return count;
  }
};

Audio Decode(std::string_view bytes, SF_INFO info) {
  MemoryFile memory{bytes};
  SF_VIRTUAL_IO access{MemoryFile::Length, MemoryFile::Seek, MemoryFile::Read, nullptr,
                       MemoryFile::Tell};
  static std::mutex mutex;  // libsndfile keeps the reason for a failed open in a global.
  std::unique_lock lock(mutex);
  const std::unique_ptr<SNDFILE, decltype(&sf_close)> file(
      sf_open_virtual(&access, SFM_READ, &info, &memory), sf_close);
  if (!file)
    throw Error("found {}, expected audio: {}", Quoted(bytes.substr(0, 12)), sf_strerror(nullptr));
  lock.unlock();

  Audio audio{info.samplerate, info.channels, {}};
  std::vector<float> block(static_cast<size_t>(kFramesPerRead) * info.channels);
  while (const sf_count_t got = sf_read_float(file.get(), block.data(), std::ssize(block))) {
    audio.samples.insert(audio.samples.end(), block.begin(), block.begin() + got);
  }
  Require(sf_error(file.get()) == SF_ERR_NO_ERROR, "the audio is damaged: {}",
          sf_strerror(file.get()));
  for (float& sample : audio.samples) {
    sample *= kFullScale;
    Require(std::isfinite(sample), "found a sample of {}, expected a finite number", sample);
  }
  return audio;
}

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

Audio DecodeAudio(std::string_view bytes) {
  Require(!bytes.empty(), "the file is empty, expected audio");
  return Decode(bytes, {});
}

Audio ReadAudioFile(std::string_view rxfilename) {
  Input input(rxfilename);
  return AtPosition(input.Name(), [&] { return DecodeAudio(input.ReadUpTo()); });
}

Audio DecodeRawAudio(std::string_view bytes, int rate) {
  return Decode(bytes, {.samplerate = rate,
                        .channels = 1,
                        .format = SF_FORMAT_RAW | SF_FORMAT_PCM_16 | SF_ENDIAN_LITTLE});
}

std::vector<float> FromUnitScale(std::span<const float> samples) {
  constexpr float kLoudest = 16;  // Far beyond clipping, and far below speech in 16-bit numbers.
  std::vector<float> scaled(samples.size());
  std::ranges::transform(samples, scaled.begin(), [](float sample) {
    Require(std::abs(sample) <= kLoudest,
            "found a sample of {}, expected -1 to 1; divide 16-bit values by 32768", sample);
    return sample * kFullScale;
  });
  return scaled;
}

void ReadValue(ValueSource& source, Audio& value) {
  AtPosition(source.input.Name(), [&] {
    value = DecodeAudio(source.alone ? source.input.ReadUpTo() : ReadEmbeddedWav(source.input));
  });
}

}  // namespace linnet
