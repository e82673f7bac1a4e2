// Each folder of tests/stored holds files that a release wrote. They are never written again.
#include "linnet/audio/files/audio-reader.h"
#include "linnet/feat/frontend.h"
#include "linnet/io/tables/table-reader.h"
#include "linnet/train/checkpoint.h"
#include "support/scratch.h"
#include "support/testing.h"

namespace linnet::test {
namespace {

namespace fs = std::filesystem;

std::vector<fs::path> Releases() {
  return {fs::directory_iterator(TestsFolder() / "stored"), fs::directory_iterator()};
}

Plain FirstMatrix(const std::string& archive) {
  TableReader<CuMatrix<float>> table("ark:" + archive);
  REQUIRE(table.Next());
  return table.Value().View();
}

TEST_CASE("a stored model of every component gives its stored output", "[app]") {
  const fs::path release = GENERATE(from_range(Releases()));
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
  const fs::path release = GENERATE(from_range(Releases()));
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

}  // namespace
}  // namespace linnet::test
