#include "linnet/io/audio-signature.h"

#include <array>

#include "linnet/base/error.h"

namespace linnet {
namespace {

using namespace std::string_view_literals;

/// A '?' stands for any byte. Each has more than a name, so that no key is taken for one.
constexpr std::array kSignatures = {"RIFF????WAVE"sv, "RF64????WAVE"sv, "FORM????AIF"sv,
                                    "fLaC?\0"sv,      "OggS\0"sv,       ".snd\0"sv,
                                    "ID3?\0"sv,       "NIST_1A\n "sv};

bool StartsLike(Input& input, std::string_view signature) {
  for (size_t i = 0; i < signature.size(); ++i) {
    if (signature[i] != '?' && input.Peek(i) != signature[i]) return false;
  }
  return true;
}

}  // namespace

void RefuseAudio(Input& input, std::string_view expected) {
  for (const std::string_view signature : kSignatures) {
    Require(!StartsLike(input, signature),
            "found audio, expected {}. wav-to-feats makes features of the audio files that a "
            "script lists.",
            expected);
  }
}

}  // namespace linnet
