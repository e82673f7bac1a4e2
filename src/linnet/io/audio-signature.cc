#include "linnet/io/audio-signature.h"

#include <algorithm>
#include <array>

#include "linnet/base/error.h"

namespace linnet {
namespace {

using namespace std::string_view_literals;

/// A '?' stands for any byte. Each has more than a name, so that no key is taken for one.
constexpr std::array kSignatures = {"RIFF????WAVE"sv, "RF64????WAVE"sv, "FORM????AIF"sv,
                                    "fLaC?\0"sv,      "OggS\0"sv,       ".snd\0"sv,
                                    "ID3?\0"sv,       "NIST_1A\n "sv};
/// More, which could be keys, but hardly samples.
constexpr std::array kOtherContainers = {
    "RIFF"sv,   "RIFX"sv,    "BW64"sv,     "riff"sv,
    "caff"sv,   "dns."sv,    "????ftyp"sv, "\x1a\x45\xdf\xa3"sv,
    "#!AMR"sv,  "0&\xb2u"sv, "wvpk"sv,     "MAC "sv,
    "FLV\x01"sv};

bool StartsLike(Input& input, std::string_view signature) {
  for (size_t i = 0; i < signature.size(); ++i) {
    if (signature[i] != '?' && input.Peek(i) != static_cast<unsigned char>(signature[i]))
      return false;
  }
  return true;
}

/// The size of the MP3 frame whose header lies at this place, or 0.
size_t Mp3FrameSize(Input& input, size_t at) {
  constexpr std::array kMpeg1Kilobits = {0,   32,  40,  48,  56,  64,  80,  96,
                                         112, 128, 160, 192, 224, 256, 320, 0};
  constexpr std::array kMpeg2Kilobits = {0,  8,  16, 24,  32,  40,  48,  56,
                                         64, 80, 96, 112, 128, 144, 160, 0};
  constexpr std::array kMpeg1Rates = {44100, 48000, 32000, 0};
  constexpr std::array kRateDivisors = {4, 0, 2, 1};  // Versions 2.5, none, 2 and 1.
  if (input.Peek(at) != 0xff || (input.Peek(at + 1) & 0xe6) != 0xe2) return 0;
  const int divisor = kRateDivisors[input.Peek(at + 1) >> 3 & 3];
  const int fields = input.Peek(at + 2) & 0xff;
  const int kilobits = (divisor == 1 ? kMpeg1Kilobits : kMpeg2Kilobits)[fields >> 4];
  const int rate = divisor > 0 ? kMpeg1Rates[fields >> 2 & 3] / divisor : 0;
  if (kilobits == 0 || rate == 0) return 0;
  const int samples = divisor == 1 ? 1152 : 576;
  const int padding = fields >> 1 & 1;
  return samples / 8 * 1000 * kilobits / rate + padding;
}

/// The same of AAC's ADTS.
size_t AacFrameSize(Input& input, size_t at) {
  if (input.Peek(at) != 0xff || (input.Peek(at + 1) & 0xf6) != 0xf0) return 0;
  return (input.Peek(at + 3) & 3) << 11 | (input.Peek(at + 4) & 0xff) << 3 |
         (input.Peek(at + 5) & 0xff) >> 5;
}

/// A header's few bits come up among raw samples, but not three times at the right distances.
bool StartsWithFrames(Input& input, size_t (*frame_size)(Input&, size_t)) {
  size_t at = 0;
  for (int frame = 0; frame < 3; ++frame) {
    const size_t size = frame_size(input, at);
    if (size < 8) return false;
    at += size;
  }
  return true;
}

}  // namespace

bool StartsWithMp3Frame(Input& input) { return StartsWithFrames(input, Mp3FrameSize); }

bool StartsWithContainer(Input& input) {
  const auto starts = [&](std::string_view signature) { return StartsLike(input, signature); };
  return std::ranges::any_of(kSignatures, starts) ||
         std::ranges::any_of(kOtherContainers, starts) || StartsWithMp3Frame(input) ||
         StartsWithFrames(input, AacFrameSize);
}

void RefuseAudio(Input& input, std::string_view expected) {
  for (const std::string_view signature : kSignatures) {
    Require(!StartsLike(input, signature), "found audio, expected {}. {}", expected,
            expected.find("component") != std::string_view::npos
                ? "The model comes before the audio."
                : "wav-to-feats makes features of the audio files that a script lists.");
  }
}

}  // namespace linnet
