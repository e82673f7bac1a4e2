#include "linnet/audio/files/ffmpeg-module.h"

#include <dlfcn.h>

#include <algorithm>
#include <array>

#include "linnet/base/error.h"

namespace linnet {
namespace {

using namespace std::string_view_literals;

struct SignedFormat {
  std::string_view signature;  // A '?' stands for any byte.
  FfmpegFormat format;
};

/// These are all that FFmpeg is asked to read. None is a list of other files or addresses.
constexpr FfmpegFormat kMp4{"an MP4 or M4A file", "mov"};
constexpr FfmpegFormat kAac{"an AAC file", "aac"};
constexpr FfmpegFormat kTransportStream{"an MPEG transport stream", "mpegts"};
constexpr auto kSignedFormats = std::to_array<SignedFormat>({
    {"????ftyp", kMp4},
    {"????moov", kMp4},
    {"????mdat", kMp4},
    {"????wide", kMp4},
    {"\x1a\x45\xdf\xa3", {"a WebM or Matroska file", "matroska"}},
    {"\xff\xf0", kAac},
    {"\xff\xf1", kAac},
    {"\xff\xf8", kAac},
    {"\xff\xf9", kAac},
    {"RIFF????AVI ", {"an AVI file", "avi"}},
    {"0&\xb2u", {"a WMA or WMV file", "asf"}},
    {"FLV\x01", {"an FLV file", "flv"}},
    {"\0\0\1\xba"sv, {"an MPEG file", "mpeg"}},
    {"#!AMR", {"an AMR file", "amr"}},
    {"\x0b\x77", {"an AC-3 file", "ac3"}},
    {"wvpk", {"a WavPack file", "wv"}},
    {"MAC ", {"a Monkey's Audio file", "ape"}},
    {"ajkg", {"a Shorten file", "shn"}},
});

/// Its only signature is a 'G' at the start of each packet.
bool IsTransportStream(std::string_view start) {
  constexpr size_t kPacket = 188;
  for (size_t packet = 0; packet < 5; ++packet) {
    if (packet * kPacket >= start.size() || start[packet * kPacket] != 'G') return false;
  }
  return true;
}

struct FfmpegModule {
  FfmpegOpener* open = nullptr;
  std::string failure;
};

const FfmpegModule& LoadFfmpeg() {
  static const FfmpegModule loaded = [] {
    void* library = dlopen("liblinnet_ffmpeg.so", RTLD_NOW);
    void* entry = library != nullptr ? dlsym(library, "LinnetOpenWithFfmpeg") : nullptr;
    return FfmpegModule{reinterpret_cast<FfmpegOpener*>(entry), entry == nullptr ? dlerror() : ""};
  }();
  return loaded;
}

}  // namespace

bool HasFfmpeg() { return LoadFfmpeg().open != nullptr; }

const FfmpegFormat* FfmpegFormatOf(std::string_view start) {
  const auto fits = [](char wanted, char found) { return wanted == '?' || wanted == found; };
  for (const auto& [signature, format] : kSignedFormats) {
    if (std::ranges::equal(signature, start.substr(0, signature.size()), fits)) return &format;
  }
  return IsTransportStream(start) ? &kTransportStream : nullptr;
}

std::unique_ptr<SampleSource> OpenWithFfmpeg(std::unique_ptr<SeekableBytes> bytes,
                                             const FfmpegFormat& format, const std::string& name) {
  Require(HasFfmpeg(),
          "found {}, which needs Linnet's FFmpeg module ({}). A build from source has it after "
          "tools/install-deps; the wheel does not. {}",
          format.name, LoadFfmpeg().failure, FfmpegAdvice("FILE"));
  std::unique_ptr<SampleSource> source;
  LoadFfmpeg().open(std::move(bytes), format, name, source);
  return source;
}

}  // namespace linnet
