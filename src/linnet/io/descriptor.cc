#include "linnet/io/descriptor.h"

#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <set>
#include <utility>

#include "linnet/base/error.h"
#include "linnet/base/text.h"
#include "linnet/io/command.h"
#include "linnet/io/pipes.h"

namespace linnet {

namespace {

std::atomic<bool> pipes_allowed = false;

std::set<std::string>& TypedCommands() {
  static std::set<std::string> commands;
  return commands;
}

}  // namespace

void SetAllowPipes(bool allowed) { pipes_allowed = allowed; }

void AllowTypedCommand(const std::string& command) { TypedCommands().insert(command); }

void Descriptor::Adopt(int number) {
  Release();
  number_ = number;
}

void Descriptor::StartCommand(const std::string& command, bool reading) {
  Require(pipes_allowed || TypedCommands().contains(command),
          "found the command {}, expected a file name. If you trust where it comes from, give "
          "--allow-pipes=true, or in a program of your own call SetAllowPipes.",
          Quoted(Trim(command)));
  const Command started = LaunchCommand(command, reading);
  process_ = started.process;
  number_ = started.descriptor;
  command_ = Trim(command);
}

bool Descriptor::ShouldRetry(int event) const {
  if (errno != EAGAIN) return errno == EINTR;
  pollfd request{number_, static_cast<int16_t>(event), 0};
  return poll(&request, 1, -1) >= 0 || errno == EINTR;
}

bool Descriptor::Close() {
  const bool command = IsCommand();
  const int status = Release();
  if (!command || status == 0) return status == 0;
  if (WIFSIGNALED(status))
    throw Error("the command '{}' was killed by signal {}", command_, WTERMSIG(status));
  throw Error("the command '{}' failed with exit status {}", command_, WEXITSTATUS(status));
}

int Descriptor::Release() noexcept {
  const int number = std::exchange(number_, -1);
  if (IsCommand()) {
    close(number);
    return AwaitCommand(std::exchange(process_, -1));
  }
  return number > STDERR_FILENO ? close(number) : 0;
}

}  // namespace linnet
