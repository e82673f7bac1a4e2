#include "linnet/audio/files/audio-reader.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "linnet/base/log.h"
#include "linnet/base/text.h"
#include "linnet/io/audio-signature.h"

namespace linnet {
namespace {

std::unique_ptr<SampleSource> Open(Input& input, int raw_rate) {
  if (raw_rate > 0 && !StartsWithContainer(input)) return OpenRawSamples(input, raw_rate);
  Require(input.Peek() != Input::kEnd, "the file is empty, expected audio");
  if (auto wav = TryOpenWav(input)) return wav;
  return OpenContainer(input);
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

AudioReader::AudioReader(Input& input, int raw_rate)
    : name_(input.Name()),
      source_(Open(input, raw_rate)),
      block_{source_->rate, source_->channels} {}

const Audio* AudioReader::Next() {
  if (source_ && !source_->Next(block_.samples)) source_.reset();
  if (!source_) return nullptr;
  Scale();
  return &block_;
}

/// Some programs write the numbers of 16-bit samples into a file of floats.
void AudioReader::Scale() {
  // The bits of magnitudes rank as they do, with NaN above all, and integers compare far faster.
  uint32_t peak_bits = 0;
  for (const float sample : block_.samples)
    peak_bits = std::max(peak_bits, std::bit_cast<uint32_t>(std::abs(sample)));
  const auto peak = std::bit_cast<float>(peak_bits);
  Require(std::isfinite(peak), "found a sample of {}, expected a finite number", peak);
  if (peak > Audio::kLoudest && scale_ != 1 && !has_sounded_ && peak <= 2 * Audio::kFullScale) {
    LINNET_WARN("{}: found a sample of {:g}, where 1 is full scale; taking them for 16-bit numbers",
                name_, peak);
    scale_ = 1;
  }
  Require(
      peak * scale_ <= Audio::kLoudest * Audio::kFullScale,
      "found a sample of {:g}, expected -1 to 1; scale the samples before saving them as floats",
      peak);
  has_sounded_ = has_sounded_ || peak > 0;
  for (float& sample : block_.samples) sample *= scale_;
}

Audio AudioReader::ReadRest() {
  Audio audio{block_.rate, block_.channels};
  while (const Audio* block = Next())
    audio.samples.insert(audio.samples.end(), block->samples.begin(), block->samples.end());
  return audio;
}

Audio ReadAudioFile(std::string_view rxfilename) {
  Input input(rxfilename);
  return AtPosition(input.Name(), [&] {
    Audio audio = AudioReader(input).ReadRest();
    input.Finish();
    return audio;
  });
}

void ReadMonoBlocks(std::string_view rxfilename,
                    FunctionRef<void(std::span<float> samples, int rate)> take) {
  Input input(rxfilename);
  AtPosition(input.Name(), [&] {
    AudioReader reader(input);
    ChannelMixer mixer(-1, input.Name());
    while (const Audio* block = reader.Next()) {
      std::vector<float> samples = mixer.Pick(*block);
      take(samples, reader.Rate());
    }
    input.Finish();
  });
}

void ReadInBlocks(ValueSource& source, FunctionRef<void(AudioReader&)> read) {
  AtPosition(source.input.Name(), [&] {
    Input embedded(source.alone ? "" : ReadEmbeddedWav(source.input), "");
    AudioReader reader(source.alone ? source.input : embedded);
    read(reader);
  });
}

void ReadValue(ValueSource& source, Audio& value) {
  ReadInBlocks(source, [&](AudioReader& reader) { value = reader.ReadRest(); });
}

}  // namespace linnet
