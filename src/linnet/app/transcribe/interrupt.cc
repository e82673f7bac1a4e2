#include "linnet/app/transcribe/interrupt.h"

#include <fcntl.h>
#include <unistd.h>

#include <csignal>

namespace linnet {
namespace {

volatile std::sig_atomic_t was_interrupted = 0;

/// The read that this interrupts starts again, and finds the end of the file.
void EndStandardInput(int /*signal*/) {
  was_interrupted = 1;
  dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
}

bool IgnoresInterrupts() {
  struct sigaction present{};
  sigaction(SIGINT, nullptr, &present);
  return present.sa_handler == SIG_IGN;
}

}  // namespace

InterruptEndsInput::InterruptEndsInput(bool enabled) : enabled_(enabled && !IgnoresInterrupts()) {
  if (!enabled_) return;
  struct sigaction action{};
  action.sa_handler = EndStandardInput;
  action.sa_flags = SA_RESTART | SA_RESETHAND;
  sigaction(SIGINT, &action, nullptr);
}

InterruptEndsInput::~InterruptEndsInput() {
  if (!enabled_) return;
  std::signal(SIGINT, SIG_DFL);
  if (was_interrupted != 0) std::raise(SIGINT);
}

}  // namespace linnet
