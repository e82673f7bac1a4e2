// Shell commands at the other end of a pipe. The runtime library has a stand-in that refuses them.
#pragma once

#include <string>

namespace linnet {

struct Command {
  int process = -1;
  int descriptor = -1;  // Our end of the pipe.
};

/// We read its output, or else write its input.
Command LaunchCommand(const std::string& text, bool reading);
/// After our end is closed. Returns a status as waitpid does, which is not 0 if any stage of a
/// pipeline has failed, unless by SIGPIPE.
int AwaitCommand(int process);
/// Where this program is itself a stage of such a command, and its reader has had enough, it ends
/// as other programs do, which is no failure.
void EndIfStageOfCommand();

}  // namespace linnet
