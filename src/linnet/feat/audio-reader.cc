#include "linnet/feat/audio-reader.h"

#include <sndfile.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <mutex>

#include "linnet/base/log.h"
#include "linnet/base/text.h"

namespace linnet {
namespace {

constexpr size_t kSamplesPerBlock = 32768;

/// libsndfile's view of bytes in memory: pipes cannot seek, and most formats need to.
struct MemoryFile {
  std::string bytes;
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

size_t PeekSize(Input& input, size_t at) {
  size_t size = 0;
  for (size_t byte = 4; byte-- > 0;) size = size << 8 | (input.Peek(at + byte) & 0xff);
  return size;
}

}  // namespace

struct AudioReader::Decoder {
  /// Of the file at `path` if there is one, and otherwise of the bytes. `file` is null on failure.
  Decoder(std::string bytes, const std::string& path, SF_INFO given)
      : memory{std::move(bytes)}, info(given) {
    SF_VIRTUAL_IO access{MemoryFile::Length, MemoryFile::Seek, MemoryFile::Read, nullptr,
                         MemoryFile::Tell};
    static std::mutex mutex;  // libsndfile keeps the reason for a failed open in a global.
    const std::scoped_lock lock(mutex);
    file.reset(path.empty() ? sf_open_virtual(&access, SFM_READ, &info, &memory)
                            : sf_open(path.c_str(), SFM_READ, &info));
    if (!file) failure = sf_strerror(nullptr);
  }

  MemoryFile memory;
  SF_INFO info;
  std::unique_ptr<SNDFILE, decltype(&sf_close)> file{nullptr, sf_close};
  std::string failure;
};

AudioReader::AudioReader(Input& input, int raw_rate) : input_(input) {
  if (raw_rate > 0 && !input.StartsWith("RIFF")) {
    block_.rate = raw_rate;
    raw_format_ = SF_FORMAT_PCM_16;
    frame_bytes_ = 2;
    return;
  }
  Require(input.Peek() != Input::kEnd, "the file is empty, expected audio");
  if (TryWavHeader()) return;
  const std::string start(input.Buffered().substr(0, 12));
  const std::string path = input.WholeFilePath();
  decoder_ = std::make_unique<Decoder>(path.empty() ? input.ReadUpTo() : "", path, SF_INFO{});
  Require(decoder_->file != nullptr, "found {}, expected audio: {}", Quoted(start),
          decoder_->failure);
  block_ = {decoder_->info.samplerate, decoder_->info.channels};
}

AudioReader::~AudioReader() = default;

bool AudioReader::TryWavHeader() {
  constexpr size_t kLongestHeader = 1 << 22;
  // Programs that write to a pipe cannot know the size, and give 0 or one near a limit.
  constexpr size_t kLeastUnknownSize = 0x7fff0000;
  if (!input_.StartsWith("RIFF")) return false;
  size_t chunk = 12;
  for (;; chunk += 8 + (PeekSize(input_, chunk + 4) + 1) / 2 * 2) {
    if (chunk > kLongestHeader || input_.Peek(chunk + 7) == Input::kEnd) return false;
    if (input_.Peeked(chunk + 4).ends_with("data")) break;
  }
  const size_t header = chunk + 8;
  const Decoder decoder(std::string(input_.Peeked(header)), "", {});
  static const std::map<int, size_t> sample_bytes = {
      {SF_FORMAT_PCM_U8, 1}, {SF_FORMAT_ULAW, 1},   {SF_FORMAT_ALAW, 1},  {SF_FORMAT_PCM_16, 2},
      {SF_FORMAT_PCM_24, 3}, {SF_FORMAT_PCM_32, 4}, {SF_FORMAT_FLOAT, 4}, {SF_FORMAT_DOUBLE, 8}};
  raw_format_ = decoder.info.format & SF_FORMAT_SUBMASK;
  if (!decoder.file || !sample_bytes.contains(raw_format_)) return false;
  block_ = {decoder.info.samplerate, decoder.info.channels};
  frame_bytes_ = sample_bytes.at(raw_format_) * block_.channels;
  const size_t whole = PeekSize(input_, 4);
  const size_t data = PeekSize(input_, chunk + 4);
  size_is_known_ =
      data < kLeastUnknownSize && (data > 0 || (whole > header && whole < kLeastUnknownSize));
  if (size_is_known_) bytes_left_ = data;
  input_.Skip(header);
  return true;
}

const Audio* AudioReader::Next() {
  const size_t most_frames = kSamplesPerBlock / block_.channels;
  if (frame_bytes_ > 0) {
    if (bytes_left_ < frame_bytes_) return nullptr;
    if (input_.Peek(frame_bytes_ - 1) == Input::kEnd) {
      // As in Kaldi: what a recorder left when it was killed is still of use.
      if (size_is_known_)
        LINNET_WARN("{}: the audio ends {} samples before its header says", input_.Name(),
                    bytes_left_ / frame_bytes_);
      return nullptr;
    }
    const size_t bytes =
        std::min(std::min(input_.Buffered().size(), bytes_left_) / frame_bytes_, most_frames) *
        frame_bytes_;
    decoder_ = std::make_unique<Decoder>(
        std::string(input_.Peeked(bytes)), "",
        SF_INFO{.samplerate = block_.rate,
                .channels = block_.channels,
                .format = SF_FORMAT_RAW | SF_ENDIAN_LITTLE | raw_format_});
    Require(decoder_->file != nullptr, "cannot decode the samples: {}", decoder_->failure);
    input_.Skip(bytes);
    bytes_left_ -= bytes;
  }
  SNDFILE* file = decoder_->file.get();
  block_.samples.resize(most_frames * block_.channels);
  block_.samples.resize(sf_read_float(file, block_.samples.data(), std::ssize(block_.samples)));
  Require(sf_error(file) == SF_ERR_NO_ERROR, "the audio is damaged: {}", sf_strerror(file));
  for (float& sample : block_.samples) {
    sample *= Audio::kFullScale;
    Require(std::isfinite(sample), "found a sample of {}, expected a finite number", sample);
  }
  return block_.samples.empty() ? nullptr : &block_;
}

Audio AudioReader::ReadRest() {
  Audio audio{block_.rate, block_.channels};
  while (const Audio* block = Next())
    audio.samples.insert(audio.samples.end(), block->samples.begin(), block->samples.end());
  return audio;
}

}  // namespace linnet
