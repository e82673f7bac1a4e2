// Each folder of tests/stored holds files that a release wrote. They are never written again.
#include <boost/algorithm/string/replace.hpp>

#include "linnet/audio/files/audio-reader.h"
#include "linnet/base/checksum.h"
#include "linnet/feat/frontend.h"
#include "linnet/io/tables/table-reader.h"
#include "linnet/train/checkpoint.h"
#include "support/scratch.h"
#include "support/testing.h"

namespace linnet::test {
namespace {

namespace fs = std::filesystem;

/// The folders that hold this file or subfolder.
std::vector<fs::path> StoredWith(const std::string& name) {
  std::vector<fs::path> folders;
  for (const fs::path& folder : fs::directory_iterator(TestsFolder() / "stored")) {
    if (fs::exists(folder / name)) folders.push_back(folder);
  }
  return folders;
}

Plain FirstMatrix(const std::string& archive) {
  TableReader<CuMatrix<float>> table("ark:" + archive);
  REQUIRE(table.Next());
  return table.Value().View();
}

TEST_CASE("a stored model of every component gives its stored output", "[app]") {
  const fs::path release = GENERATE(from_range(StoredWith("components.txt")));
  const fs::path file = release / GENERATE("components.txt", "components.nnet");
  CAPTURE(file);
  const Model model = Model::Read(file.native());
  CHECK(Distance(model.nnet.Forward(FirstMatrix(release / "input.ark").View()),
                 FirstMatrix(release / "output.ark")) < 1e-4);
  CHECK(model.symbols.Names() == std::vector<std::string>{"<blk>", "<space>", "#", "é"});
  CHECK(model.frontend.value_or(FrontendOptions()).Dim() == 3 * 7);
}

TEST_CASE("a stored front end of spectra gives its stored features", "[app]") {
  const Scratch scratch;
  fs::copy(TestsFolder() / "stored/0.2", ".");
  const Model model = Model::Read(GENERATE("components.txt", "components.nnet"));
  const Audio audio = ReadAudioFile("audio.wav");
  CHECK(Distance(Frontend(model.CheckedFrontend()).Features(audio.samples).View(),
                 FirstMatrix("input.ark")) < 1e-4);
}

TEST_CASE("stored quantised weights are near the floats that they were made of", "[app]") {
  // Weight (r, c) was sin(r + c * c).
  const auto [file, step] =
      GENERATE(table<std::string, double>({{"int8.nnet", 1 / 127.0}, {"fp16.nnet", 1 / 2048.0}}));
  Model model = Model::Read((TestsFolder() / "stored/0.2" / file).native());
  const Plain want(64, 128, [](int r, int c) { return std::sin(r + c * c); });
  const double distance = Distance(model.nnet.Parameters().back().parameter->Value(), want);
  CHECK(distance > step / 4);
  CHECK(distance < 0.51 * step);
}

TEST_CASE("a stored checkpoint has its model's weights, and its run resumes", "[app]") {
  const fs::path release = GENERATE(from_range(StoredWith("run/data/feats.scp")));
  const Scratch scratch;
  fs::copy(release / "run", ".", fs::copy_options::recursive);
  const Checkpoint checkpoint = Checkpoint::Decode(ReadFile("exp/checkpoint"));
  Nnet nnet = Model::Read("exp/latest.nnet").nnet;
  for (const ParameterSlot& slot : nnet.Parameters())
    CHECK(Plain(checkpoint.matrices.at(slot.name).View()) == Plain(slot.parameter->Value()));

  const Outcome resumed = Shell("nnet-train --config=train.conf nnet.proto data exp");
  CHECK(Mentions(resumed.err, {fmt::format("Resuming after step {} ", checkpoint.progress.steps),
                               "Wrote exp/final.nnet"}));
  CHECK(ReadFile("exp/metrics.jsonl").starts_with(checkpoint.progress.metrics.at(0)));
}

/// The largest difference between the parameters of two models.
double DistanceOfModels(const std::string& first, const std::string& second) {
  Model one = Model::Read(first);
  Model other = Model::Read(second);
  const std::vector<ParameterSlot> others = other.nnet.Parameters();
  double largest = 0;
  for (size_t index = 0; const ParameterSlot& slot : one.nnet.Parameters())
    largest =
        std::max(largest, Distance(slot.parameter->Value(), others.at(index++).parameter->Value()));
  return largest;
}

constexpr const char* kResume = "nnet-train --config=train.conf --use-gpu=no nnet.proto data exp";

TEST_CASE("a stored run on a folder of audio ends as its own release would have ended it",
          "[app]") {
  const fs::path release = GENERATE(from_range(StoredWith("run/unbroken.nnet")));
  CAPTURE(release);
  const Scratch scratch;
  fs::copy(release / "run", ".", fs::copy_options::recursive);
  REQUIRE(DistanceOfModels("exp/latest.nnet", "unbroken.nnet") > 1e-2);
  const Outcome resumed = Shell(kResume);
  CHECK_FALSE(Mentions(resumed.err, {"differs"}));
  CHECK(DistanceOfModels("exp/final.nnet", "unbroken.nnet") < 1e-3);
}

// Version 0.1 trained on the folders train and test alike, and took the symbol z from a transcript
// without audio.
TEST_CASE("a run whose data is now read differently keeps its symbols and its epoch, and says so",
          "[app]") {
  const Scratch scratch;
  fs::copy(TestsFolder() / "stored/0.1-splits/run", ".", fs::copy_options::recursive);
  const std::vector<std::string> symbols = Model::Read("exp/latest.nnet").symbols.Names();
  REQUIRE(std::ranges::count(symbols, "z") == 1);
  const std::string checkpoint = ReadFile("exp/checkpoint");
  const Outcome resumed = Shell(kResume);
  INFO(resumed.err);
  CHECK(Mentions(resumed.err, {"differs", "list of training utterances changed", "Wrote"}));
  CHECK(Model::Read("exp/final.nnet").symbols.Names() == symbols);
  CHECK(ShellOutput("cut -d, -f1 exp/metrics.jsonl | tr -dc 0-9") == "123456");
  CHECK(ReadFile("exp/checkpoint.earlier") == checkpoint);

  // Its checkpoint is now one of today's.
  const std::string model = ReadFile("exp/final.nnet");
  const Outcome again = Shell(kResume);
  CHECK(again.status == 0);
  CHECK_FALSE(Mentions(again.err, {"differs"}));
  CHECK(ReadFile("exp/final.nnet") == model);
}

TEST_CASE("a checkpoint of another version keeps to the utterances that it names", "[app]") {
  const Scratch scratch;
  fs::copy(TestsFolder() / "stored/0.3/run", ".", fs::copy_options::recursive);
  const std::string stored = ReadFile("exp/checkpoint");
  const DataChoices choices = Checkpoint::Decode(stored).choices;
  CHECK(choices.train.size() == 6);
  CHECK(choices.valid.size() == 2);

  const std::string body = boost::replace_first_copy(
      stored.substr(stored.find('\n') + 1), R"("version":"0.3.0")", R"("version":"0.0.1")");
  WriteFile("exp/checkpoint",
            fmt::format("linnet-checkpoint 1 {:08x}\n{}", ChecksumOf(body), body));
  ShellOutput("cp data/ab.wav data/another.wav; echo ba >data/another.txt");
  CHECK(Mentions(Shell(kResume).err, {"differs", "6 utterances to train on, 2 to validate on"}));
  CHECK(DistanceOfModels("exp/final.nnet", "unbroken.nnet") < 1e-3);
}

}  // namespace
}  // namespace linnet::test
