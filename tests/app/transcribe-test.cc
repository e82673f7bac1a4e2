// Live audio, word times and searches, through nnet-transcribe.
#include <nlohmann/json.hpp>

#include "linnet/base/text.h"
#include "support/tones.h"

namespace linnet::test {
namespace {

/// A streamable model whose words are the two tones.
struct WithLiveModel : WithTones {
  WithLiveModel() {
    WriteFile("proto",
              "<Frontend> <NumMelBins> 10 <StackFrames> 2 </Frontend>\n<TimeConvolution> "
              "<OutputDim> 16 <KernelSize> 3\n"
              "<Tanh>\n<AffineTransform> <OutputDim> auto\n");
    ShellOutput(
        "awk '{ gsub(/a/, \"low \", $2); gsub(/b/, \"high \", $2) } 1' data/text >text; mv text "
        "data\n"
        "nnet-train --config=conf --units=words proto data exp; mv exp/final.nnet model");
  }
};

TEST_CASE_METHOD(WithLiveModel, "words are printed while the speaker goes on", "[app]") {
  CHECK(Mentions(ShellOutput("nnet-info model"), {"look-ahead 1 frame (20 ms)"}));
  // The second half is spoken only once the first has been heard. The pieces split samples.
  const std::string header = GENERATE(
      "", "head -c 40 wav/a.wav; printf '\\xff\\xff\\xff\\xff'",
      "printf 'RIFF\\0\\0\\0\\0'; head -c 40 wav/a.wav | tail -c 32; printf '\\0\\0\\0\\0'");
  CHECK(
      ShellOutput(": >heard; speak() { " + header +
                  "\n"
                  "for piece in 0 1 2 3 4 5; do dd if=wav/aba.wav iflag=skip_bytes skip=$((44 + "
                  "piece * 999)) bs=999 count=1; sleep 0.01; done\n"
                  "until grep -q 'low high' heard; do sleep 0.01; done; tail -c +45 wav/bb.wav; }\n"
                  "speak | nnet-transcribe model - >heard; cat heard") ==
      "stdin low high low high high\n");
}

TEST_CASE_METHOD(WithLiveModel, "a long recording streams, and each word has its time", "[app]") {
  std::string tones;
  for (int pair = 0; pair < 300; ++pair) tones += "ab";
  WriteFile("say \"it\".wav", WavBytes(Say(tones), kRate));
  const std::vector<std::string> lines =
      Split(ShellOutput("nnet-transcribe --format=json model say*.wav"), "\n");
  REQUIRE(lines.size() == tones.size());
  for (const int index : {0, 1, 599}) {
    const auto word = nlohmann::json::parse(lines[index]);
    CHECK(word.at("key") == "say_\"it\"");
    CHECK(word.at("word") == (index % 2 == 0 ? "low" : "high"));
    CHECK(std::abs(word.at("start").get<double>() - (0.12 * index + 0.04)) < 0.085);
    CHECK(word.at("confidence") > 0.5);
  }
  CHECK(ShellOutput(
            "nnet-transcribe --format=ctm model wav/ab.wav | awk '{ print NF, $1, $2, $5 }'") ==
        "6 ab 1 low\n6 ab 1 high\n");
  CHECK(ShellOutput("nnet-transcribe '--keywords=low high' model wav/baba.wav | awk '{ print NF, "
                    "$2, int($3 / 0.12 + 0.3) }'") == "4 low_high 1\n");
  WriteFile("words", "rise low high\r\nfall high low\r\n");
  CHECK(ShellOutput("nnet-transcribe --words=words model wav/abba.wav") == "abba rise fall\n");
  CHECK(
      Mentions(Shell("nnet-transcribe --keywords=hello model wav/a.wav").err, {"keyword 'hello'"}));
}

TEST_CASE_METHOD(WithLiveModel, "a channel can be picked", "[app]") {
  const std::vector<float> left = Say("aa");
  const std::vector<float> right = Say("bb");
  std::vector<float> stereo;
  for (size_t index = 0; index < left.size(); ++index)
    stereo.insert(stereo.end(), {left[index], right[index]});
  WriteFile("two.wav", WavBytes(stereo, kRate, 2));
  CHECK(ShellOutput("for n in 0 1; do nnet-transcribe --channel=$n model two.wav; done") ==
        "two low low\ntwo high high\n");
  CHECK(Mentions(Shell("nnet-transcribe --channel=2 model two.wav").err, {"two.wav", "channel"}));
}

}  // namespace
}  // namespace linnet::test
