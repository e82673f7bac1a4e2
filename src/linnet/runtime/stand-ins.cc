// What the runtime library has in place of liblinnet's dependencies.

#include "linnet/audio/polyphase-resampler.h"
#include "linnet/audio/resampler.h"
#include "linnet/base/text.h"
#include "linnet/base/unicode.h"
#include "linnet/io/command.h"
#include "linnet/matrix/device.h"

namespace linnet {

// utf8proc: the text is in NFC already.

std::string NormalizeText(std::string_view text) {
  RequireText(text);
  return Join(Split(text), " ");
}
std::string Decompose(std::string_view text) { return std::string(text); }

/// Beyond ASCII, all but the common blocks of signs count as letters.
CharacterKind KindOfCharacter(char32_t code) {
  const auto is_in = [code](char32_t first, char32_t last) {
    return code >= first && code <= last;
  };
  if (is_in('0', '9')) return CharacterKind::kNumber;
  const bool is_sign = is_in(0x80, 0xbf) || is_in(0x2000, 0x2bff) || is_in(0x3000, 0x3003) ||
                       is_in(0x3008, 0x3020) || is_in(0xff01, 0xff0f) || is_in(0xff1a, 0xff20);
  const bool is_letter = code < 0x80 ? is_in('a', 'z') || is_in('A', 'Z') : !is_sign;
  return is_letter ? CharacterKind::kLetter : CharacterKind::kOther;
}

// soxr

Resampler::Resampler(double from_rate, double to_rate) {
  if (from_rate == to_rate) return;
  CheckRates(from_rate, to_rate);
  state_ = std::make_shared<PolyphaseResampler>(from_rate, to_rate);
}

void Resampler::Accept(std::span<const float> samples, bool last, std::vector<float>& out) {
  if (state_) {
    static_cast<PolyphaseResampler*>(state_.get())->Accept(samples, last, out);
  } else {
    out.insert(out.end(), samples.begin(), samples.end());
  }
}

// The shell

Command LaunchCommand(const std::string& text, bool /*reading*/) {
  throw Error("found the command {}, expected a file name: the runtime library runs no commands",
              Quoted(Trim(text)));
}
int AwaitCommand(int /*process*/) { return 0; }
void EndIfStageOfCommand() {}

// CUDA

Device Device::Gpu() { throw Error("the runtime library runs only on the CPU"); }

}  // namespace linnet
