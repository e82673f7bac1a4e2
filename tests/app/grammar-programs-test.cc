// nnet-transcribe with a grammar.
#include <nlohmann/json.hpp>

#include "linnet/base/text.h"
#include "support/pitches.h"
#include "support/scratch.h"
#include "support/testing.h"

namespace linnet::test {
namespace {

TEST_CASE_METHOD(Scratch, "a file is one sentence, and live audio has one for each pause",
                 "[app]") {
  const std::string pause(12, '.');
  WriteFile("go.gram", R"(public <go> = ab (a | b) {where} {"said"=yes};)");
  WriteFile("right.wav", WavBytes(Pitches(".a.b. ." + pause + "b."), 8000));
  WriteFile("denied.wav", WavBytes(Pitches(".b.b. " + pause + "a.b. .a."), 8000));
  WriteFile("quiet.wav", WavBytes(Pitches(pause), 8000));
  const std::string run = fmt::format("nnet-transcribe --grammar=go.gram {{}} '{}' ",
                                      (TestsFolder() / "support/pitches.nnet").string());
  const auto with = [&](const char* options) { return fmt::format(fmt::runtime(run), options); };
  CHECK(ShellOutput(with("") + "right.wav denied.wav quiet.wav") == "right ab b\ndenied\nquiet\n");
  CHECK(ShellOutput(with("--endpoint-seconds=1") + "denied.wav") == "denied\ndenied ab a\n");
  const std::vector<std::string> live =
      Split(ShellOutput("cat denied.wav | " + with("") + "-"), "\n");
  REQUIRE(live.size() == 2);
  CHECK(live[1] == live[0] + " ab a");

  const std::vector<std::string> lines =
      Split(ShellOutput(with("--format=json") + "right.wav denied.wav"), "\n");
  REQUIRE(lines.size() == 2);
  const auto right = nlohmann::json::parse(lines[0]);
  CHECK(right["rule"] == "go");
  CHECK(right["tags"] == nlohmann::json{{"where", "b"}, {"\"said\"", "yes"}});
  CHECK(nlohmann::json::parse(lines[1])["rule"].is_null());
  CHECK(Split(ShellOutput(with("--format=ctm") + "right.wav denied.wav"), "\n").size() == 2);
  CHECK(Mentions(Shell(with("--hot-words=a") + "right.wav").err,
                 {"--grammar", "one kind of search"}));
}

}  // namespace
}  // namespace linnet::test
