// WAV is read here, and not by libsndfile alone, because it comes live through pipes, and because
// its headers are so often wrong.
#include <algorithm>
#include <map>
#include <optional>

#include "linnet/audio/files/sample-source.h"
#include "linnet/audio/files/sound-file.h"
#include "linnet/base/log.h"

namespace linnet {
namespace {

// Programs that write to a pipe cannot know the size, and give 0 or one near a limit.
constexpr size_t kLeastUnknownSize = 0x7fff0000;
constexpr size_t kUnknown = std::string::npos;
constexpr size_t kLongestChunk = 1 << 24;  // Of those that hold no samples.

size_t PeekNumber(Input& input, size_t at, size_t bytes) {
  size_t number = 0;
  while (bytes-- > 0) number = number << 8 | (input.Peek(at + bytes) & 0xff);
  return number;
}

size_t ChunkSize(Input& input, size_t at) { return 8 + (PeekNumber(input, at + 4, 4) + 1) / 2 * 2; }

struct WavFormat {
  int rate = 0;
  int channels = 1;
  int encoding = SF_FORMAT_PCM_16;
  size_t sample_bytes = 2;
  size_t spare_bytes = 0;  // In each sample's place, beside those that the header counts.

  bool operator==(const WavFormat&) const = default;
  size_t FrameBytes() const { return sample_bytes * channels; }
};

struct WavHeader {
  WavFormat format;
  size_t size = 0;
  size_t data_size = kUnknown;
};

/// Some recorders count 24 bits, and put each sample in 4 bytes. libsndfile would guess.
void WidenToBlocks(Input& input, size_t format_chunk, WavFormat& format) {
  static const std::map<size_t, int> integers = {
      {2, SF_FORMAT_PCM_16}, {3, SF_FORMAT_PCM_24}, {4, SF_FORMAT_PCM_32}};
  constexpr size_t kPcm = 1;
  constexpr size_t kExtensible = 0xfffe;
  const size_t tag = PeekNumber(input, format_chunk + 8, 2);
  const size_t bytes_a_second = PeekNumber(input, format_chunk + 16, 4);
  const size_t block = PeekNumber(input, format_chunk + 20, 2);
  const size_t counted = (PeekNumber(input, format_chunk + 22, 2) + 7) / 8;
  const size_t place = block / format.channels;
  if (place <= counted || block % format.channels != 0) return;
  // Where the rate of bytes sides with the bits, the size of a block is the mistake.
  if (bytes_a_second == counted * format.channels * format.rate) return;
  const bool integer =
      tag == kPcm || (tag == kExtensible && PeekNumber(input, format_chunk + 32, 2) == kPcm);
  Require(integer && counted > 1 && integers.contains(place),
          "the header gives samples of {} bytes in places of {}, which cannot be decoded", counted,
          place);
  format = {format.rate, format.channels, integers.at(place), place, place - counted};
}

std::optional<WavHeader> PeekHeader(Input& input) {
  static const std::map<int, size_t> sample_bytes = {
      {SF_FORMAT_PCM_U8, 1}, {SF_FORMAT_ULAW, 1},   {SF_FORMAT_ALAW, 1},  {SF_FORMAT_PCM_16, 2},
      {SF_FORMAT_PCM_24, 3}, {SF_FORMAT_PCM_32, 4}, {SF_FORMAT_FLOAT, 4}, {SF_FORMAT_DOUBLE, 8}};
  if (!input.StartsWith("RIFF")) return std::nullopt;
  size_t chunk = 12;
  size_t format_chunk = 0;
  for (;; chunk += ChunkSize(input, chunk)) {
    if (chunk > kLongestChunk || input.Peek(chunk + 7) == Input::kEnd) return std::nullopt;
    if (input.Peeked(chunk + 4).ends_with("fmt ")) format_chunk = chunk;
    if (input.Peeked(chunk + 4).ends_with("data")) break;
  }
  WavHeader header{.size = chunk + 8};
  const SeekableBytes bytes{std::string(input.Peeked(header.size))};
  const SoundFile file(bytes, {0, bytes.Size()});
  const int encoding = file.Info().format & SF_FORMAT_SUBMASK;
  if (!file.Failure().empty() || !sample_bytes.contains(encoding)) return std::nullopt;
  header.format = {file.Info().samplerate, file.Info().channels, encoding,
                   sample_bytes.at(encoding)};
  WidenToBlocks(input, format_chunk, header.format);
  const size_t whole = PeekNumber(input, 4, 4);
  const size_t data = PeekNumber(input, chunk + 4, 4);
  if (data < kLeastUnknownSize && (data > 0 || (whole > header.size && whole < kLeastUnknownSize)))
    header.data_size = data;
  return header;
}

class WavSource final : public SampleSource {
 public:
  WavSource(Input& input, const WavHeader& header) : input_(input), format_(header.format) {
    rate = format_.rate;
    channels = format_.channels;
    Enter(header);
    if (format_.spare_bytes > 0) fills_low_bytes_ = FillsLowBytes();
  }

  bool Next(std::vector<float>& samples) override {
    const size_t frame = format_.FrameBytes();
    while (bytes_left_ < frame) {
      if (!FindMoreSamples()) return false;
    }
    if (input_.Peek(frame - 1) == Input::kEnd) {
      // As in Kaldi: what a recorder left when it was killed is still of use.
      if (bytes_left_ != kUnknown)
        LINNET_WARN("{}: the audio ends {} samples before its header says", input_.Name(),
                    bytes_left_ / frame);
      bytes_left_ = kUnknown;
      return false;
    }
    const size_t frames = std::min(std::min(input_.Buffered().size(), bytes_left_) / frame,
                                   kSamplesPerBlock / channels);
    Decode(frames, samples);
    input_.Skip(frames * frame);
    if (bytes_left_ != kUnknown) bytes_left_ -= frames * frame;
    return true;
  }

  double ShareRead() const override {
    return std::max(0.0, 1 - static_cast<double>(input_.KnownSize()) / static_cast<double>(size_));
  }

 private:
  void Enter(const WavHeader& header) {
    input_.Skip(header.size);
    bytes_left_ = header.data_size;
    is_padded_ = header.data_size % 2 == 1;
  }

  /// The specification puts the spare bytes low, as zeros. ALSA puts them high.
  bool FillsLowBytes() {
    constexpr size_t kMostLookedAt = 1 << 20;
    bool low_used = false;
    bool high_used = false;
    const size_t place = format_.sample_bytes;
    for (size_t at = 0; at + place <= std::min(kMostLookedAt, bytes_left_) &&
                        input_.Peek(at + place - 1) != Input::kEnd;
         at += place) {
      const int highest = input_.Peek(at + place - 1);
      low_used = low_used || PeekNumber(input_, at, format_.spare_bytes) != 0;
      high_used = high_used || (highest != 0 && highest != 0xff);
    }
    Require(!low_used || !high_used,
            "the header gives samples of {} bytes in places of {}, but they use all of those",
            place - format_.spare_bytes, place);
    if (!low_used && !high_used) {
      LINNET_WARN(
          "{}: the samples are narrower than their places, and too faint to show where they lie; "
          "assuming the high bytes",
          input_.Name());
    }
    return low_used;
  }

  void Decode(size_t frames, std::vector<float>& samples) {
    std::string bytes(input_.Peeked(frames * format_.FrameBytes()));
    for (size_t at = 0; fills_low_bytes_ && at < bytes.size(); at += format_.sample_bytes) {
      const auto sample = std::span(bytes).subspan(at, format_.sample_bytes);
      std::shift_right(sample.begin(), sample.end(), static_cast<int>(format_.spare_bytes));
      std::ranges::fill(sample.first(format_.spare_bytes), 0);
    }
    const SeekableBytes run(std::move(bytes));
    SoundFile file(run, {0, run.Size()},
                   {.samplerate = rate,
                    .channels = channels,
                    .format = SF_FORMAT_RAW | SF_ENDIAN_LITTLE | format_.encoding});
    Require(file.Failure().empty(), "cannot decode the samples: {}", file.Failure());
    samples.resize(frames * channels);
    file.Read(samples);
  }

  bool IsChunk(size_t at) {
    for (size_t byte = at; byte < at + 4; ++byte) {
      if (input_.Peek(byte) < ' ' || input_.Peek(byte) > '~') return false;
    }
    return ChunkSize(input_, at) < kLongestChunk && input_.Peek(at + 7) != Input::kEnd;
  }

  /// Past the end that the header gives: other chunks, another file, or samples that it left out.
  bool FindMoreSamples() {
    const size_t rest = bytes_left_ + (is_padded_ && !IsChunk(bytes_left_) ? 1 : 0);
    if (input_.Peek(rest + 7) == Input::kEnd) return false;
    const std::string_view next = input_.Peeked(rest + 4).substr(rest);
    const bool is_tag = next.starts_with("ID3") || next.starts_with("TAG");
    if (next != "RIFF" && !is_tag && !IsChunk(rest)) {
      LINNET_WARN("{}: the header counts fewer samples than follow it; reading them all",
                  input_.Name());
      bytes_left_ = kUnknown;
      return true;
    }
    input_.Skip(rest);
    while (!input_.StartsWith("RIFF") && IsChunk(0)) input_.ReadUpTo(ChunkSize(input_, 0));
    bytes_left_ = kUnknown;
    if (const std::optional<WavHeader> header = PeekHeader(input_)) {
      Require(header->format == format_,
              "found a second WAV file after the first, in another format");
      Enter(*header);
      return true;
    }
    constexpr size_t kMostPadding = 4096;
    if (!input_.StartsWith("ID3") && input_.Peek(kMostPadding) != Input::kEnd)
      LINNET_WARN("{}: ignoring data after the end of the WAV file", input_.Name());
    return false;
  }

  Input& input_;
  int64_t size_ = std::max<int64_t>(input_.KnownSize(), 1);
  WavFormat format_;
  size_t bytes_left_ = kUnknown;
  bool is_padded_ = false;  // To an even size.
  bool fills_low_bytes_ = false;
};

}  // namespace

std::unique_ptr<SampleSource> OpenRawSamples(Input& input, int rate) {
  return std::make_unique<WavSource>(input, WavHeader{{.rate = rate}});
}

std::unique_ptr<SampleSource> TryOpenWav(Input& input) {
  const std::optional<WavHeader> header = PeekHeader(input);
  return header ? std::make_unique<WavSource>(input, *header) : nullptr;
}

}  // namespace linnet
