// The programs, on a model with a decoder.
#include "linnet/api/recognizer.h"
#include "linnet/audio/files/audio-reader.h"
#include "linnet/base/text.h"
#include "linnet/decode/output-stream.h"
#include "linnet/model/model.h"
#include "support/scratch.h"
#include "support/small-decoder.h"

namespace linnet::test {
namespace {

struct WithSmallDecoder : Scratch {
  WithSmallDecoder() {
    SmallDecoder::Make(CpuFloat()).Write("model", /*binary=*/true);
    for (int seed = 0; seed < 5; ++seed) {
      WriteFile(fmt::format("data/{}.wav", seed),
                WavBytes(SmallDecoder::Babble(seed < 4 ? 1 + seed : 9, seed), SmallDecoder::kRate));
      WriteFile(fmt::format("data/{}.txt", seed), "ab é");
    }
  }
};

TEST_CASE_METHOD(WithSmallDecoder, "every interface gives a decoder's text", "[app]") {
  const Outcome all = Shell("nnet-transcribe model data/*.wav");
  const std::vector<std::string> lines = Split(all.out, "\n");
  REQUIRE(lines.size() == 5);
  CHECK(Mentions(all.err, {"no voice detector", "Detected the language"}));
  CHECK(all.err.find("no voice detector") == all.err.rfind("no voice detector"));
  CHECK(ShellOutput("nnet-transcribe model data/2.wav") == lines[2] + "\n");
  CHECK(Mentions(ShellOutput("nnet-transcribe --format=srt model data/4.wav"),
                 {"1\n00:00:0", " --> "}));

  const Audio audio = ReadAudioFile("data/4.wav");
  std::vector<float> samples = audio.samples;
  for (float& sample : samples) sample /= Audio::kFullScale;
  Session session(Recognizer::Load("model", {{{"endpoint-seconds", "60"}}}));
  session.Accept(samples);
  session.Finish();
  CHECK("4 " + session.TakeResults().at(0).text == lines[4]);

  const Model model = Model::Read("model", Device::Cpu());
  OutputStream stream(model);
  stream.AcceptAudio(std::span(samples).first(SmallDecoder::kRate), 0);
  CHECK(stream.Finish().NumRows() == 50);
  session.Accept(std::span(samples).first(SmallDecoder::kRate));
  session.Finish();
  CHECK(stream.Text() == session.TakeResults().at(0).text);

  CHECK(Mentions(Shell("nnet-align model data/0.wav data/0.txt").err, {"<Decoder>", "parakeet"}));
  CHECK(Mentions(Shell("nnet-export model folder").err, {"Whisper has <Gelu>"}));
  CHECK(ShellOutput("ls") == "data\nmodel\n");
  CHECK(Mentions(ShellOutput("nnet-info model"), {"component 8 : <Embedding>", "tokens 317"}));
}

TEST_CASE_METHOD(WithSmallDecoder, "nnet-train teaches a decoder, whole or behind a frozen encoder",
                 "[app]") {
  const std::string freeze = GENERATE("", "--freeze=encoder");
  const std::string train =
      "nnet-train --epochs=25 --batch-size=4 --learn-rate=0.03 --valid-fraction=0 " + freeze;
  ShellOutput("nnet-copy --binary=false model - | sed -E 's/<Suppress> \\[[^]]*]//' >start");
  CHECK(Mentions(Shell(train + " start data exp").err, {"--language"}));
  const Outcome run = Shell(train + " --language=de start data exp");
  INFO(run.err);
  CHECK(Mentions(run.err, {"longer than the model's window", "4 utterances to train on"}));
  CHECK(ShellOutput("nnet-transcribe --language=de exp/final.nnet data/1.wav") == "1 ab é\n");
  CHECK(Mentions(ReadFile("exp/report.html"), {"ab é"}));
  const auto first_weights = [](const std::string& file) {
    return Plain(Model::Read(file).Parameters().front().parameter->Value());
  };
  CHECK((first_weights("exp/final.nnet") == first_weights("start")) != freeze.empty());
}

TEST_CASE("a stored decoder gives its stored text", "[app]") {
  const Scratch scratch;
  std::filesystem::copy(TestsFolder() / "stored/0.3-decoder", ".");
  const std::string file = GENERATE("model.txt", "model.nnet");
  CHECK(ShellOutput("nnet-transcribe " + file + " audio.wav") == ReadFile("text"));
}

}  // namespace
}  // namespace linnet::test
