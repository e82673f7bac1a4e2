// From audio to text through the programs.
#include "support/tones.h"

namespace linnet::test {
namespace {

TEST_CASE_METHOD(WithTones, "a trained model transcribes new audio from any source",
                 "[app][threads]") {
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

TEST_CASE_METHOD(WithTones, "the same seed gives the same model", "[app][threads]") {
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
      "nnet-train --config=conf --valid-data=frames --optimizer=sgd --learn-rate=0.1 "
      "--allow-pipes=true proto frames exp");
  INFO(outcome.err);
  CHECK(Mentions(outcome.err, {"not in frames/targets.ark", "'lost'", "3 outputs", "errors   0.0%",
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
  CHECK(Mentions(error_after("sed -i 's/ /,/' bad/text"), {"key and a space", "all 30"}));
  CHECK(Mentions(error_after("sed -i 's/ / abababababababababababababab/' bad/text"),
                 {"more symbols than frames"}));
  CHECK(Mentions(error_after("echo 'u ab 0,1 0,2' >bad/segments"), {"bad/segments:1", "'0,1'"}));
  CHECK(Mentions(error_after("echo 'u ab 5 6' >bad/segments"),
                 {"bad/segments:1", "beyond its recording"}));
  CHECK(Mentions(error_after("sed -i s/auto/9/ bad/proto"), {"9 outputs", "4 symbols", "auto"}));
  CHECK(Mentions(error_after("rm bad/text"), {"text, targets.ark, rttm or utt2label"}));
}

TEST_CASE_METHOD(WithTones, "one run names every problem in the data", "[app][threads]") {
  const Outcome outcome = Shell(
      "printf 'gone gone.wav\\njunk conf\\nlone wav/a.wav\\nlong wav/a.wav\\n' >>data/wav.scp\n"
      "printf 'gone a\\njunk a\\nab b\\nmute a\\nlong abababababababab\\n' >>data/text\n"
      "nnet-train proto data exp");
  INFO(outcome.err);
  CHECK(Mentions(outcome.err,
                 {"found 3 problems", "gone.wav", "expected audio", "'ab' was already used",
                  "data/wav.scp:33: 'lone'", "data/text:34: 'mute'", "too long", "'long'"}));
}

TEST_CASE_METHOD(WithTones, "a plain folder trains as its listing does, silence included",
                 "[app]") {
  WriteFile("wav/z.wav", WavBytes(std::vector<float>(800), kRate));
  const Outcome outcome = Shell(
      "for file in wav/[ab]*.wav; do printf '\\xef\\xbb\\xbf%s\\r\\n' $(basename $file .wav) "
      ">${file%wav}txt; done\n"
      ": >wav/z.txt; echo junk >wav/._a.wav; echo z >>data/text; echo z wav/z.wav >>data/wav.scp\n"
      "for folder in data wav; do nnet-train --epochs=1 --valid-fraction=0 proto $folder "
      "exp-$folder; done\n"
      "cmp exp-data/final.nnet exp-wav/final.nnet");
  INFO(outcome.err);
  CHECK(outcome.status == 0);
  CHECK(Mentions(outcome.err, {"31 utterances to train on"}));
}

TEST_CASE_METHOD(WithTones, "a subfolder for each label trains a classifier and its embeddings",
                 "[app]") {
  WriteFile("proto",
            "<Frontend> <NumMelBins> 10 </Frontend>\n<TimeConvolution> <OutputDim> 8 <KernelSize> "
            "3\n<Tanh>\n"
            "<StatisticsPooling> <OutputDim> 16\n<LengthNormComponent>\n<AdditiveMarginSoftmax> "
            "<OutputDim> auto\n");
  WriteFile("x.wav", WavBytes(Say("aaaaaa"), kRate));
  WriteFile("y.wav", WavBytes(Say("bbbbbb"), kRate));
  CHECK(ShellOutput("mkdir -p sorted/{low,'high note'}; cp wav/{a,aa,aaa}.wav sorted/low; cp "
                    "wav/{b,bb,bbb}.wav sorted/high*\n"
                    "nnet-train --config=conf proto sorted exp; nnet-transcribe exp/final.nnet "
                    "x.wav y.wav") == "x low\ny high_note\n");
  const std::string size_and_length = ShellOutput(
      "nnet-copy --remove-last-components=1 exp/final.nnet embed\n"
      "echo x x.wav | wav-to-feats --model=embed scp:- ark:- | nnet-forward --per-utterance embed "
      "ark:- ark,t:- |\n"
      "awk '{ for (i = 3; i < NF; ++i) sum += $i * $i; printf \"%d %.4f\", NF - 3, sum }'");
  CHECK(size_and_length == "16 1.0000");
  CHECK(Mentions(ShellOutput("nnet-info embed"),
                 {"look-ahead the whole utterance, for layer 5 <StatisticsPooling>"}));
}

TEST_CASE_METHOD(WithTones, "fine-tuning keeps frozen layers, and can take new symbols", "[app]") {
  ShellOutput(
      "nnet-train --config=conf proto data exp; cp -r data new; awk '{ gsub(/a/, \"x \", $2); "
      "gsub(/b/, \"y \", $2) } 1' data/text >new/text\n"
      "nnet-train --config=conf --units=words --new-output --freeze=1-3 exp/final.nnet new tuned\n"
      "body() { nnet-copy --binary=false --remove-last-components=2 $1/final.nnet - | grep -v "
      "Symbols; }\n"
      "cmp <(body exp) <(body tuned)");
  CHECK(ShellOutput("nnet-transcribe tuned/final.nnet wav/abab.wav") == "abab x y x y\n");
  CHECK(Mentions(Shell("nnet-train exp/final.nnet new other").err, {"new/text:1", "'x'"}));
  CHECK(Mentions(Shell("nnet-train --freeze=2-9 exp/final.nnet data other").err,
                 {"--freeze", "'2-9'", "1-6"}));
}

TEST_CASE_METHOD(WithTones, "wav-to-feats reads archives too, and minds the sample rate", "[app]") {
  const std::string command = "wav-to-feats --type=mfcc --sample-frequency=8000 ";
  CHECK(ShellOutput("for key in a b; do printf \"$key \"; cat wav/$key.wav; done | " + command +
                    "ark:- ark,t:-") ==
        ShellOutput("head -n 2 data/wav.scp | " + command + "scp:- ark,t:-"));
  CHECK(Mentions(Shell("wav-to-feats scp:data/wav.scp ark:-").err,
                 {"'a'", "8000 Hz", "--sample-frequency=8000", "--allow-upsample"}));
}

TEST_CASE_METHOD(WithTones, "low precision trains and transcribes", "[quantized][threads]") {
  CHECK(Mentions(Shell("nnet-train --precision=int8 proto data exp").err, {"'int8'", "bf16"}));
  ShellOutput("nnet-train --config=conf --precision=bf16 proto data exp");
  for (const std::string precision : {"fp32", "bf16", "int8"}) {
    CHECK(ShellOutput("nnet-transcribe --precision=" + precision +
                      " exp/final.nnet scp:data/wav.scp | nnet-score data/text -")
              .starts_with("%WER 0.00 "));
  }
}

}  // namespace
}  // namespace linnet::test
