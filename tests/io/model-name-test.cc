#include "linnet/io/model-name.h"

#include <cstdlib>
#include <optional>

#include "linnet/base/text.h"
#include "support/scratch.h"
#include "support/testing.h"

namespace linnet::test {
namespace {

class WithVariable {
 public:
  WithVariable(const char* name, const std::string& value) : name_(name) {
    if (const char* previous = std::getenv(name)) previous_ = previous;
    setenv(name, value.c_str(), 1);
  }
  WithVariable(const WithVariable&) = delete;
  ~WithVariable() { previous_ ? setenv(name_, previous_->c_str(), 1) : unsetenv(name_); }

 private:
  const char* name_;
  std::optional<std::string> previous_;
};

struct WithModelCache : Scratch {
  std::string here = std::filesystem::current_path();
  WithVariable cache{"XDG_CACHE_HOME", here + "/cache"};
};

TEST_CASE_METHOD(WithModelCache, "a fetched name gives its path, unless a file has it", "[io]") {
  const std::string name = GENERATE("whisper-tiny.en", "me/small-0.6b");
  const std::string path = here + "/cache/linnet/" + name + ".nnet";
  CHECK_REFUSES(ModelPath(name), "cannot open", "run: nnet-fetch " + name);
  WriteFile(path, "model");
  CHECK(ModelPath(name) == path);
  std::filesystem::create_directories(name);
  CHECK(ModelPath(name) == path);
  std::filesystem::remove(name);
  WriteFile(name, "own");
  CHECK(ModelPath(name) == name);
}

TEST_CASE_METHOD(WithModelCache, "other names of models come back unchanged", "[io]") {
  WriteFile("exp/log", "");
  WriteFile("cache/outside.nnet", "");
  WriteFile("cache/linnet/-.nnet", "");
  for (const char* name : {"", "-", "cat whisper-base |", "whisper-base:12", "final.nnet", "other",
                           "exp/final", "typo/final.nnet", "a/b/c", "/whisper-base",
                           "./whisper-base", "me/", "../outside", "silero-vad firered-vad"})
    CHECK(ModelPath(name) == name);
}

TEST_CASE_METHOD(WithModelCache, "a near name and a hub's folder get advice", "[io]") {
  CHECK_REFUSES(ModelPath("tiny"), "Did you mean whisper-tiny?");
  WriteFile("folder/config.json", "{}");
  CHECK_REFUSES(ModelPath("./folder"), "nnet-import");
}

TEST_CASE_METHOD(WithModelCache, "nnet-fetch and the programs agree on names and places", "[io]") {
  const std::vector<std::string> names =
      Split(ShellOutput("nnet-fetch --list | awk 'NR > 1 { print $1 }'"));
  CHECK(names.size() >= 16);
  for (const std::string& name : names) CHECK_REFUSES(ModelPath(name), "nnet-fetch " + name);

  const WithVariable home("HOME", here);
  for (const std::string folder : {"cache", ".cache"}) {
    const WithVariable chosen("XDG_CACHE_HOME", folder == "cache" ? here + "/cache" : "relative");
    WriteFile(folder + "/linnet/me/small.nnet", "model");
    WriteFile(folder + "/linnet/me/small.nnet.json", R"({"precision": "int8", "licence": "MIT"})");
    // With no stored model it would need the hub's client, which this keeps from the network.
    CHECK(ShellOutput("HF_HUB_OFFLINE=1 nnet-fetch me/small") == ModelPath("me/small") + "\n");
  }
}

}  // namespace
}  // namespace linnet::test
