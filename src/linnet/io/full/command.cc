#include "linnet/io/command.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>

#include "linnet/base/error.h"

namespace linnet {
namespace {

// A shell reports only a pipeline's last stage. Before each command, the trap looks at the stages
// of the one before. 141 is the status of SIGPIPE.
constexpr std::string_view kWatchStages =
    R"(export LINNET_PIPE_STAGE=1; linnet_failed=0; linnet_check() { while (($# > 1)); do )"
    R"(case $1 in 0 | 141) ;; *) linnet_failed=$1 ;; esac; shift; done; }; )"
    R"(trap 'linnet_check "${PIPESTATUS[@]}"' DEBUG; )";
constexpr std::string_view kGiveStatus = "\n\nexit $(($? == 0 || $? == 141 ? linnet_failed : $?))";

std::string ScriptFor(const std::string& text) {
  // pipefail also reaches into subshells, but would let a SIGPIPE decide a condition.
  const bool has_conditions =
      text.find("&&") != std::string::npos || text.find("||") != std::string::npos ||
      text.find("then ") != std::string::npos || text.find("do ") != std::string::npos;
  return fmt::format("{}{}{}{}", has_conditions ? "" : "set -o pipefail; ", kWatchStages, text,
                     kGiveStatus);
}

}  // namespace

Command LaunchCommand(const std::string& text, bool reading) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0)
    throw Error("cannot start the command '{}': {}", text, SystemError());
  const int ours = ends[reading ? 0 : 1];
  const int theirs = ends[reading ? 1 : 0];
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, theirs, reading ? STDOUT_FILENO : STDIN_FILENO);
  // Python ignores SIGPIPE, and the stages would inherit that.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t defaults;
  sigemptyset(&defaults);
  sigaddset(&defaults, SIGPIPE);
  posix_spawnattr_setsigdefault(&attributes, &defaults);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF);

  std::array<std::string, 4> words = {"bash", "--posix", "-c", ScriptFor(text)};
  const std::array<char*, 5> arguments = {words[0].data(), words[1].data(), words[2].data(),
                                          words[3].data()};
  pid_t process = -1;
  const int failure =
      posix_spawn(&process, "/bin/bash", &actions, &attributes, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  posix_spawnattr_destroy(&attributes);
  close(theirs);
  if (failure == 0) return {process, ours};
  close(ours);
  errno = failure;
  throw Error("cannot start /bin/bash for the command '{}': {}", text, SystemError());
}

int AwaitCommand(int process) {
  int status = -1;
  while (waitpid(process, &status, 0) < 0 && errno == EINTR) {
  }
  return status;
}

void EndIfStageOfCommand() {
  if (std::getenv("LINNET_PIPE_STAGE") == nullptr) return;
  std::signal(SIGPIPE, SIG_DFL);
  std::raise(SIGPIPE);
}

}  // namespace linnet
