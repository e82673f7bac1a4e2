// libsndfile stops where a header, or its own estimate, says that the audio ends. This goes on to
// where the bytes end.
#include <algorithm>

#include "linnet/audio/files/ffmpeg-module.h"
#include "linnet/audio/files/sample-source.h"
#include "linnet/audio/files/sound-file.h"
#include "linnet/base/log.h"
#include "linnet/base/text.h"
#include "linnet/io/audio-signature.h"

namespace linnet {
namespace {

int64_t BigEndian(std::string_view bytes, int bits_of_each = 8) {
  int64_t number = 0;
  for (const unsigned char byte : bytes) number = number << bits_of_each | byte;
  return number;
}

/// Past any ID3v2 tags, and ID3v1's of a file before.
int64_t AfterTags(const SeekableBytes& bytes, int64_t at) {
  for (std::string header; (header = bytes.At(at, 10)).size() == 10;) {
    if (!header.starts_with("ID3") && !header.starts_with("TAG")) break;
    at += header.starts_with("TAG") ? 128 : 10 + BigEndian(header.substr(6), 7);
  }
  return at;
}

/// One of the files that an input holds in a row.
struct Link {
  SoundFile::Range range;
  int64_t counted_frames = 0;  // By its header; 0 if it does not say.
  bool is_cut = false;
};

/// An Ogg stream's first pages have one flag, and its last another.
Link OggLink(const SeekableBytes& bytes, int64_t first) {
  constexpr int kHeader = 27;
  constexpr int kBegins = 2;
  constexpr int kEnds = 4;
  int64_t at = first;
  int flags = kBegins;
  for (std::string page;
       (page = bytes.At(at, kHeader)).size() == kHeader && page.starts_with("OggS");) {
    if ((page[5] & kBegins) != 0 && (flags & kBegins) == 0) break;
    flags = static_cast<unsigned char>(page[5]);
    const int segments = static_cast<unsigned char>(page.back());
    for (const unsigned char size : bytes.At(at + kHeader, segments)) at += size;
    at += kHeader + segments;
  }
  const bool is_cut = (flags & kEnds) == 0 || at > bytes.Size();
  const bool is_followed = !is_cut || bytes.At(at, 4) == "OggS";
  return {.range = {first, is_followed ? at : bytes.Size()}, .is_cut = is_cut};
}

/// STREAMINFO counts the frames in 36 bits, and 0 stands for unknown.
Link FlacLink(const SeekableBytes& bytes, int64_t first) {
  constexpr size_t kCount = 21;
  std::string start = bytes.At(first, kCount + 5);
  if (start.size() < kCount + 5) return {{first, bytes.Size()}};
  const int64_t counted = BigEndian(start.substr(kCount)) & ((int64_t{1} << 36) - 1);
  start.replace(kCount, 5, {static_cast<char>(start[kCount] & 0xf0), 0, 0, 0, 0});
  return {{first, bytes.Size(), start}, counted};
}

Link SphereLink(const SeekableBytes& bytes) {
  const std::vector<std::string> words = Split(bytes.At(0, 1024));
  const auto count = std::ranges::find(words, "sample_count");
  return {{0, bytes.Size()},
          words.end() - count > 2 ? ParseNumber<int64_t>(count[2]).value_or(0) : 0};
}

bool IsMp3(const SeekableBytes& bytes, int64_t at) {
  Input start(bytes.At(at, 1 << 13), "");
  return StartsWithMp3Frame(start);
}

Link LinkAt(const SeekableBytes& bytes, int64_t first) {
  const std::string start = bytes.At(first, 48);
  if (start.starts_with("OggS")) return OggLink(bytes, first);
  if (start.starts_with("fLaC")) return FlacLink(bytes, first);
  if (start.starts_with("NIST")) return SphereLink(bytes);
  const bool counts_frames =
      start.find("Xing") != std::string::npos || start.find("Info") != std::string::npos;
  constexpr int kWidestRatioOfBitRates = 32;
  return {{first, bytes.Size(), "",
           IsMp3(bytes, first) && !counts_frames ? kWidestRatioOfBitRates : 1}};
}

class ContainerSource final : public SampleSource {
 public:
  ContainerSource(std::unique_ptr<SeekableBytes> bytes, std::string name)
      : name_(std::move(name)), bytes_(std::move(bytes)) {
    const int64_t first = AfterTags(*bytes_, 0);
    Open(first);
    if (!file_->Failure().empty() && first > 0) Open(0);
    Require(file_->Failure().empty(), "found {}, expected audio: {} {}", Quoted(bytes_->At(0, 12)),
            file_->Failure(), FfmpegAdvice("FILE"));
    rate = file_->Info().samplerate;
    channels = file_->Info().channels;
  }

  bool Next(std::vector<float>& samples) override {
    while (file_) {
      samples.resize(kSamplesPerBlock / channels * channels);
      samples.resize(file_->Read(samples));
      frames_ += std::ssize(samples) / channels;
      if (!samples.empty()) return true;
      WarnIfPartIsMissing();
      OpenNext();
    }
    return false;
  }

  double ShareRead() const override {
    return file_ ? static_cast<double>(file_->Offset()) / static_cast<double>(bytes_->Size()) : 1;
  }

 private:
  bool IsMpeg() const { return (file_->Info().format & SF_FORMAT_TYPEMASK) == SF_FORMAT_MPEG; }

  void Open(int64_t first) {
    link_ = LinkAt(*bytes_, first);
    file_ = std::make_unique<SoundFile>(*bytes_, link_.range);
    frames_ = 0;
    const bool is_known = link_.range.overstatement == 1 && file_->Info().frames != SF_COUNT_MAX;
    if (link_.counted_frames == 0 && is_known) link_.counted_frames = file_->Info().frames;
  }

  void WarnIfPartIsMissing() const {
    const double seconds = static_cast<double>(frames_) / rate;
    if (link_.is_cut || frames_ < link_.counted_frames || file_->LacksBytes())
      LINNET_WARN("{}: the audio is cut short or damaged, and gives {:.2f} s", name_, seconds);
  }

  void OpenNext() {
    constexpr int64_t kMostPadding = 4096;
    const bool is_ogg = (file_->Info().format & SF_FORMAT_TYPEMASK) == SF_FORMAT_OGG;
    const bool may_go_on = is_ogg || IsMpeg();
    const int64_t next = AfterTags(*bytes_, is_ogg ? link_.range.end : file_->Offset());
    const std::string start = bytes_->At(next, 8);
    if (may_go_on && (is_ogg ? start.starts_with("OggS") : IsMp3(*bytes_, next)) &&
        next > link_.range.first) {
      Open(next);
      Require(file_->Failure().empty(), "cannot decode the stream at byte {}: {}", next,
              file_->Failure());
      Require(file_->Info().samplerate == rate && file_->Info().channels == channels,
              "the stream at byte {} has another rate or number of channels. {}", next,
              FfmpegAdvice("FILE"));
      return;
    }
    // Tags may be large, but not as a share of the file.
    if (const int64_t left = bytes_->Size() - next;
        left > kMostPadding && left > next / 50 && start != "APETAGEX")
      LINNET_WARN("{}: the last {} bytes are not read as audio. {}", name_, left,
                  FfmpegAdvice("FILE"));
    file_.reset();
  }

  std::string name_;
  std::unique_ptr<SeekableBytes> bytes_;
  Link link_;
  std::unique_ptr<SoundFile> file_;
  int64_t frames_ = 0;  // Of this link.
};

}  // namespace

std::unique_ptr<SampleSource> OpenContainer(Input& input) {
  auto bytes = std::make_unique<SeekableBytes>(input);
  if (const FfmpegFormat* format = FfmpegFormatOf(bytes->At(AfterTags(*bytes, 0), 1024)))
    return OpenWithFfmpeg(std::move(bytes), *format, input.Name());
  return std::make_unique<ContainerSource>(std::move(bytes), input.Name());
}

std::string FfmpegAdvice(std::string_view file) {
  return fmt::format("A pipe converts it: 'ffmpeg -v error -i {} -f wav - |'", file);
}

}  // namespace linnet
