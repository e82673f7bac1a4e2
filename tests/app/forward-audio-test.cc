// nnet-forward on tables of audio.
#include <map>

#include "support/tones.h"

namespace linnet::test {
namespace {

/// A model with a front end, and recordings in wav.scp and in wav.ark.
struct WithRecordingsToForward : Scratch {
  WithRecordingsToForward() {
    WriteFile("proto",
              "<Frontend> <SampleFrequency> 8000 <NumMelBins> 10 <StackFrames> 2 <SubtractMean> T "
              "</Frontend>\n<Gru> <OutputDim> 6\n<AffineTransform> <OutputDim> 3\n");
    ShellOutput("nnet-initialize proto model");
    const std::map<std::string, std::string> files = {
        {"plain", WavBytes(Say("ab"), kRate)},
        {"short", WavBytes({1, 2, 3}, kRate)},
        {"stereo", WavBytes(Say("baab"), kRate, /*channels=*/2)},
        {"wide", WavBytes(Say("bba", 16000), 16000)}};
    std::string script;
    std::string archive;
    for (const auto& [key, bytes] : files) {
      WriteFile(key, bytes);
      script += fmt::format("{0} {0}\n", key);
      archive += fmt::format("{} {}", key, bytes);
    }
    WriteFile("wav.scp", script);
    WriteFile("wav.ark", archive);
  }
};

TEST_CASE("nnet-forward gives for audio what it gives for the model's features of it", "[app]") {
  const WithRecordingsToForward scratch;
  const std::string expected =
      ShellOutput("wav-to-feats --model=model scp:wav.scp ark:- | nnet-forward model ark:- ark:-");
  for (const char* command : {
           "nnet-forward model scp:wav.scp ark:-",
           "nnet-forward --num-threads=3 model ark:wav.ark ark:-",
           "cat wav.ark | nnet-forward model ark:- ark:-",
           "sed 's/ / cat /; s/$/ |/' wav.scp | nnet-forward model scp:- ark:-",
           "sed '1s/ .*/ wav.ark:6/' wav.scp | nnet-forward model scp:- ark:-",
           // Each entry is told by itself.
           "head -2 wav.scp | wav-to-feats --model=model scp:- ark,scp:f.ark,f.scp &&"
           "tail -2 wav.scp | cat f.scp - | nnet-forward model scp:- ark:-",
       }) {
    CAPTURE(command);
    CHECK(ShellOutput(command) == expected);
  }
}

TEST_CASE("audio goes through the front end of a feature transform that has one", "[app]") {
  const WithRecordingsToForward scratch;
  ShellOutput(
      "nnet-copy --remove-last-components=1 model first &&"
      "echo '<Tanh> <InputDim> 6' | nnet-initialize - last && nnet-concat first last both");
  CHECK(ShellOutput("nnet-forward --feature-transform=first last scp:wav.scp ark:-") ==
        ShellOutput("nnet-forward both scp:wav.scp ark:-"));
}

TEST_CASE("features are not taken for audio because of the key that follows", "[app]") {
  const WithRecordingsToForward scratch;
  // An MP4 file has these letters as its fifth to eighth bytes.
  WriteFile("feats.ark", "empty [ ]\nftyp [ ]\n");
  CHECK(Words(ShellOutput("nnet-forward model ark:feats.ark ark,t:-")) == "empty [ ] ftyp [ ]");
}

TEST_CASE("nnet-forward says why it cannot take audio", "[app]") {
  const WithRecordingsToForward scratch;
  WriteFile("bare", "<Nnet> <Tanh> 2 2 </Nnet>");
  WriteFile("misfit", "<Nnet> <Tanh> 2 2 </Nnet> <Frontend> <NumMelBins> 10 </Frontend>");
  const auto error = [](const std::string& command) {
    const Outcome outcome = Shell(command);
    CHECK(outcome.status == 255);
    return outcome.err;
  };
  CHECK(
      Mentions(error("nnet-forward bare scp:wav.scp ark:out"),
               {"wav.scp:1", "'plain'", "found audio", "bare has no <Frontend>", "wav-to-feats"}));
  CHECK(Mentions(error("nnet-forward misfit ark:wav.ark ark:out"),
                 {"gives 10 values a frame, and the network takes 2"}));
  CHECK(Mentions(error("echo notes proto | nnet-forward model scp:- ark:out"),
                 {"'notes'", "no features", "audio"}));
  CHECK(
      Mentions(error("echo 'u cat plain |' | nnet-forward --allow-pipes=false model scp:- ark:out"),
               {"--allow-pipes"}));
  CHECK_FALSE(std::filesystem::exists("out"));
}

TEST_CASE("nnet-forward does not write over its recordings or their list", "[app]") {
  const WithRecordingsToForward scratch;
  const std::string before = ReadFile("wav.ark") + ReadFile("wav.scp");
  for (const std::string tables : {"ark:wav.ark ark:wav.ark", "scp:wav.scp ark,scp:out,wav.scp"})
    CHECK(Mentions(Shell("nnet-forward model " + tables).err, {"would replace the input"}));
  CHECK(ReadFile("wav.ark") + ReadFile("wav.scp") == before);
}

}  // namespace
}  // namespace linnet::test
