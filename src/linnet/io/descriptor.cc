#include "linnet/io/descriptor.h"

#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <utility>

#include "linnet/base/error.h"
#include "linnet/base/text.h"
#include "linnet/io/pipes.h"

namespace linnet {

namespace {

std::atomic<bool> pipes_allowed = true;

}  // namespace

void SetAllowPipes(bool allowed) { pipes_allowed = allowed; }

void Descriptor::Adopt(int number) {
  Release();
  number_ = number;
}

void Descriptor::StartCommand(const std::string& command, const char* mode) {
  Require(pipes_allowed, "found the command {}, expected a file name, as --allow-pipes is false",
          Quoted(Trim(command)));
  // "e" keeps other children from holding this pipe open.
  pipe_ = popen(command.c_str(), fmt::format("{}e", mode).c_str());
  if (pipe_ == nullptr) throw Error("cannot start the command '{}': {}", command, SystemError());
  number_ = fileno(pipe_);
  command_ = Trim(command);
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
  if (pipe_ != nullptr) return pclose(std::exchange(pipe_, nullptr));
  return number > STDERR_FILENO ? close(number) : 0;
}

}  // namespace linnet
