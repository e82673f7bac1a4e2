#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "linnet/io/pipes.h"

namespace linnet::test {

/// A new folder, which is the working directory for as long as this lasts.
class Scratch {
 public:
  Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

 private:
  std::filesystem::path previous_;
  std::string path_;
};

/// Lets the library run commands for as long as this lasts.
struct WithPipes {
  WithPipes() { SetAllowPipes(true); }
  WithPipes(const WithPipes&) = delete;
  ~WithPipes() { SetAllowPipes(false); }
};

/// Makes the folders on the way.
void WriteFile(const std::filesystem::path& path, const std::string& bytes);
std::string ReadFile(const std::filesystem::path& path);

struct Outcome {
  int status;
  std::string out;
  std::string err;
};

/// The tests' own files. LINNET_TESTS_FOLDER overrides it, for a build that has moved.
std::filesystem::path TestsFolder();
/// Where the programs of this build are.
std::filesystem::path ProgramsFolder();

/// Runs a bash script in the working directory, with Linnet's programs first on the path.
Outcome Shell(const std::string& script);
/// Its standard output. The test fails if the script does.
std::string ShellOutput(const std::string& script);

/// A 16-bit WAV file. The channels take turns.
std::string WavBytes(const std::vector<float>& samples, int rate, int channels = 1);

}  // namespace linnet::test
