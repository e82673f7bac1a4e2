#include "support/scratch.h"

#include <sys/wait.h>

#include <cmath>
#include <cstdlib>
#include <fstream>
#include <sstream>

#include "support/testing.h"

namespace linnet::test {

namespace fs = std::filesystem;
namespace {

/// tools/fuzz/run starts from the small files that the tests write.
void KeepAsSeed(const fs::path& path) {
  constexpr size_t kLargestSeed = 1 << 15;
  const char* folder = std::getenv("LINNET_SEEDS");
  if (folder == nullptr || !fs::is_regular_file(path) || fs::file_size(path) > kLargestSeed) return;
  const std::string bytes = ReadFile(path);
  std::ofstream(fs::path(folder) / std::to_string(std::hash<std::string>()(bytes)),
                std::ios::binary)
      << bytes;
}

}  // namespace

Scratch::Scratch()
    : previous_(fs::current_path()), path_(fs::temp_directory_path() / "linnet-test-XXXXXX") {
  REQUIRE(mkdtemp(path_.data()) != nullptr);
  fs::current_path(path_);
}

Scratch::~Scratch() {
  std::error_code ignored;
  for (const auto& entry : fs::recursive_directory_iterator(path_, ignored)) KeepAsSeed(entry);
  fs::current_path(previous_, ignored);
  fs::remove_all(path_, ignored);
}

void WriteFile(const fs::path& path, const std::string& bytes) {
  fs::create_directories(fs::absolute(path).parent_path());
  std::ofstream(path, std::ios::binary) << bytes;
  KeepAsSeed(path);
}

std::string ReadFile(const fs::path& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  return bytes.str();
}

fs::path TestsFolder() {
  const char* moved = std::getenv("LINNET_TESTS_FOLDER");
  return moved != nullptr ? moved : LINNET_TESTS_FOLDER;
}

fs::path ProgramsFolder() {
  return fs::read_symlink("/proc/self/exe").parent_path().parent_path() / "bin";
}

Outcome Shell(const std::string& script) {
  REQUIRE(fs::current_path().native().find("linnet-test-") != std::string::npos);  // In a Scratch.
  setenv("LINNET_PROGRAMS", ProgramsFolder().c_str(), 1);
  WriteFile(".script", "PATH=$LINNET_PROGRAMS:$PATH\n" + script);
  const int status = std::system("timeout 600 bash -eo pipefail .script >.out 2>.err </dev/null");
  return {WEXITSTATUS(status), ReadFile(".out"), ReadFile(".err")};
}

std::string ShellOutput(const std::string& script) {
  const Outcome outcome = Shell(script);
  INFO(script << "\n" << outcome.err);
  REQUIRE(outcome.status == 0);
  return outcome.out;
}

std::string WavBytes(const std::vector<float>& samples, int rate, int channels) {
  const auto little = [](int64_t value, int bytes) {
    std::string text;
    for (int i = 0; i < bytes; ++i) text += static_cast<char>(value >> (8 * i));
    return text;
  };
  std::string data;
  for (const float sample : samples) data += little(std::lround(sample), 2);
  const int64_t frame_bytes = int64_t{2} * channels;
  return "RIFF" + little(36 + std::ssize(data), 4) + "WAVEfmt " + little(16, 4) + little(1, 2) +
         little(channels, 2) + little(rate, 4) + little(rate * frame_bytes, 4) +
         little(frame_bytes, 2) + little(16, 2) + "data" + little(std::ssize(data), 4) + data;
}

}  // namespace linnet::test
