// From audio to text through the programs, on a language of two tones.
#include <cmath>
#include <numbers>

#include "support/scratch.h"
#include "support/testing.h"

namespace linnet::test {
namespace {

constexpr int kRate = 8000;

/// Each letter is 80 ms of its tone, then 40 ms of quiet.
std::vector<float> Say(const std::string& word, int rate = kRate) {
  std::vector<float> samples;
  for (const char letter : word) {
    const double step = 2 * std::numbers::pi * (letter == 'a' ? 500 : 1800) / rate;
    for (int i = 0; i < rate * 12 / 100; ++i)
      samples.push_back(i < rate * 8 / 100 ? static_cast<float>(5000 * std::sin(step * i)) : 0);
  }
  return samples;
}

struct WithTones : Scratch {
  WithTones() {
    std::string list;
    std::string text;
    for (int code = 2; code < 32; ++code) {
      std::string word;
      for (int rest = code; rest > 1; rest /= 2) word += rest % 2 == 0 ? 'a' : 'b';
      WriteFile("wav/" + word + ".wav", WavBytes(Say(word), kRate));
      list += fmt::format("{0} wav/{0}.wav\n", word);
      text += fmt::format("{0} {0}\r\n", word);
    }
    WriteFile("data/wav.scp", list);
    WriteFile("data/text", text);
    WriteFile("proto",
              "<Frontend> <NumMelBins> 10 <StackFrames> 2 </Frontend>\n<Gru> <OutputDim> 24 "
              "<Bidirectional> T\n"
              "<Dropout> <DropoutRate> 0.1\n<AffineTransform> <OutputDim> auto\n<Softmax>\n");
    WriteFile("conf",
              "--epochs=25\n--batch-size=4\n--learn-rate=0.02\n--gain=3\n--freq-masks=0\n--valid-"
              "fraction=0.1\n");
  }
};

TEST_CASE_METHOD(WithTones, "a trained model transcribes new audio from any source", "[app]") {
  const Outcome training = Shell("nnet-train --config=conf proto data exp");
  INFO(training.err);
  REQUIRE(training.status == 0);
  CHECK(Mentions(training.err, {"27 utterances to train on, 3 to validate on; 4 outputs",
                                "epoch 25/25", "errors   0.0%"}));
  CHECK(training.err.find('\r') == std::string::npos);
  CHECK(ShellOutput("nnet-transcribe exp/final.nnet scp:data/wav.scp | nnet-score data/text -")
            .starts_with("%WER 0.00 [ 0 / 30,"));

  std::vector<float> stereo;
  for (const float sample : Say("abbab", 22050)) stereo.insert(stereo.end(), {0, 2 * sample});
  WriteFile("my take.wav", WavBytes(stereo, 22050, 2));
  WriteFile("short.wav", WavBytes({1, 2, 3}, kRate));
  CHECK(ShellOutput(
            "tail -c +45 wav/bab.wav | nnet-transcribe exp/final.nnet 'my take.wav' short.wav -") ==
        "my_take abbab\nshort\nstdin bab\n");
  CHECK(Mentions(Shell("nnet-transcribe exp/final.nnet data/text").err,
                 {"data/text", "expected audio"}));
  CHECK(Mentions(Shell("echo '<Tanh> 2 2' >bare; nnet-transcribe bare short.wav").err,
                 {"bare", "<Frontend>"}));

  // The same model trains on, from features that were stored with its front end.
  ShellOutput(
      "mkdir stored; cp data/text stored\n"
      "wav-to-feats --model=exp/final.nnet scp:data/wav.scp ark,scp:feats.ark,stored/feats.scp\n"
      "nnet-train --config=conf --epochs=1 --learn-rate=1e-4 --optimizer=sgd exp/final.nnet stored "
      "more");
  CHECK(ShellOutput("nnet-transcribe more/final.nnet wav/aab.wav") == "aab aab\n");
}

TEST_CASE_METHOD(WithTones, "the same seed gives the same model", "[app]") {
  ShellOutput(
      "train() { nnet-train --config=conf --epochs=2 --num-threads=2 \"$@\"; }\n"
      "train proto data one; train proto data two; train --seed=1 proto data other");
  CHECK(ReadFile("one/final.nnet") == ReadFile("two/final.nnet"));
  CHECK(ReadFile("one/final.nnet") != ReadFile("other/final.nnet"));
}

TEST_CASE_METHOD(WithTones, "frame targets train by cross-entropy, on segments of recordings",
                 "[app]") {
  WriteFile("frames/wav.scp", "both cat wav/ab.wav |\n");
  WriteFile("frames/segments", "a both 0 0.08\nb both 0.12 0.2\nlost both 0 -1\n");
  WriteFile("frames/targets.ark", "b 2 2 2 2 2 2\na 0 0 0 0 0 0\n");
  const Outcome outcome = Shell(
      "nnet-train --config=conf --valid-data=frames --optimizer=sgd --learn-rate=0.1 proto frames "
      "exp");
  INFO(outcome.err);
  CHECK(Mentions(outcome.err, {"skipping 1 of 3", "'lost'", "3 outputs", "errors   0.0%",
                               "Wrote exp/final.nnet"}));
}

TEST_CASE_METHOD(WithTones, "a terminal gets a progress bar", "[app]") {
  CHECK(Mentions(ShellOutput("script -qec 'nnet-train --epochs=2 proto data exp' /dev/null"),
                 {"\r[#", "% ", "epoch 2/2"}));
}

TEST_CASE_METHOD(WithTones, "a mistake in the data stops training with its place", "[app]") {
  const auto error_after = [](const std::string& change) {
    const Outcome outcome = Shell("rm -rf bad; cp -r data bad; cp proto bad\n" + change +
                                  "\nnnet-train bad/proto bad exp");
    CHECK(outcome.status == 255);
    CHECK_FALSE(std::filesystem::exists("exp/final.nnet"));
    UNSCOPED_INFO(outcome.err);
    return outcome.err;
  };
  CHECK(Mentions(error_after("echo 'x gone.wav' >>bad/wav.scp"),
                 {"bad/wav.scp:31", "gone.wav", "No such file"}));
  CHECK(Mentions(error_after("echo 'ab b' >>bad/text"), {"bad/text:31", "'ab' was already used"}));
  CHECK(Mentions(error_after("printf 'x caf\\xe9' >>bad/text"), {"bad/text:31", "UTF-8"}));
  CHECK(Mentions(error_after("sed -i 's/ /,/' bad/text"), {"key and a space", "none of the 30"}));
  CHECK(Mentions(error_after("sed -i 's/ / abababababababababababababab/' bad/text"),
                 {"more symbols than frames"}));
  CHECK(Mentions(error_after("echo 'u ab 0,1 0,2' >bad/segments"), {"bad/segments:1", "'0,1'"}));
  CHECK(Mentions(error_after("echo 'u ab 5 6' >bad/segments"),
                 {"bad/segments:1", "beyond its recording"}));
  CHECK(Mentions(error_after("sed -i s/auto/9/ bad/proto"), {"9 outputs", "4 symbols", "auto"}));
  CHECK(Mentions(error_after("rm bad/text"), {"text or targets.ark"}));
}

TEST_CASE_METHOD(WithTones, "wav-to-feats reads archives too, and minds the sample rate", "[app]") {
  const std::string command = "wav-to-feats --type=mfcc --sample-frequency=8000 ";
  CHECK(ShellOutput("for key in a b; do printf \"$key \"; cat wav/$key.wav; done | " + command +
                    "ark:- ark,t:-") ==
        ShellOutput("head -n 2 data/wav.scp | " + command + "scp:- ark,t:-"));
  CHECK(Mentions(Shell("wav-to-feats scp:data/wav.scp ark:-").err,
                 {"'a'", "8000 Hz", "--sample-frequency=8000", "--allow-upsample"}));
}

TEST_CASE_METHOD(WithTones, "low precision trains and transcribes", "[app]") {
  CHECK(Mentions(Shell("nnet-train --precision=int8 proto data exp").err, {"'int8'", "bf16"}));
  if (Device::Cpu().Precisions().size() == 1) return;
  ShellOutput("nnet-train --config=conf --precision=bf16 proto data exp");
  for (const std::string precision : {"fp32", "bf16", "int8"}) {
    CHECK(ShellOutput("nnet-transcribe --precision=" + precision +
                      " exp/final.nnet scp:data/wav.scp | nnet-score data/text -")
              .starts_with("%WER 0.00 "));
  }
}

}  // namespace
}  // namespace linnet::test
