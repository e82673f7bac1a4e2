// What the runtime library has in place of liblinnet's dependencies.

#include "linnet/audio/polyphase-resampler.h"
#include "linnet/audio/resampler.h"
#include "linnet/base/text.h"
#include "linnet/base/unicode.h"
#include "linnet/io/command.h"
#include "linnet/matrix/gpu-module.h"

namespace linnet {

// utf8proc: the text is in NFC already.

std::string NormalizeText(std::string_view text) {
  RequireText(text);
  return Join(Split(text), " ");
}
std::string Decompose(std::string_view text) { return std::string(text); }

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

Device OpenGpu(bool /*wait*/) { throw Error("the runtime library runs only on the CPU"); }

}  // namespace linnet
