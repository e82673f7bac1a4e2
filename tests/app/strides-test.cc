// The programs, on networks whose output has a frame rate of its own.
#include <regex>

#include "linnet/base/text.h"
#include "support/tones.h"

namespace linnet::test {
namespace {

constexpr const char* kStart = R"(<Frontend> <NumMelBins> 10 </Frontend>
<Convolution> <Channels> 12 <KernelSize> 3 <Stride> 2 <PadLeft> 1 <PadRight> 1
<BatchNorm>
<Silu>
<Keep> <As> x
<AffineTransform> <OutputDim> 36 <Xavier> 1
<Attention> <Heads> 2 <Past> 2 <Future> 1
<Add> <From> x
<MeanPooling> <KernelSize> 2 <Stride> 2 <PadRight> 1
)";
constexpr const char* kEnd = "<AffineTransform> <OutputDim> auto <Xavier> 1\n<LogSoftmax>\n";

struct WithStrides : WithTones {
  WithStrides() { WriteFile("proto", std::string(kStart) + kEnd); }
};

TEST_CASE_METHOD(WithStrides, "a strided network learns, and its words have their times", "[app]") {
  ShellOutput("nnet-train --config=conf --epochs=60 proto data exp");
  CHECK(ShellOutput("nnet-transcribe exp/final.nnet scp:data/wav.scp | nnet-score data/text -")
            .starts_with("%WER 0.00"));
  std::vector<float> late(2 * kRate);
  std::ranges::copy(Say("abab"), std::back_inserter(late));
  WriteFile("late.wav", WavBytes(late, kRate));
  const std::string whole = ShellOutput("nnet-transcribe --format=ctm exp/final.nnet late.wav");
  const std::vector<std::string> fields = Split(whole);
  REQUIRE(fields.size() == 6);
  CHECK(std::abs(std::stod(fields[2]) - 2) < 0.13);
  CHECK(std::abs(std::stod(fields[2]) + std::stod(fields[3]) - 2.44) < 0.13);
  CHECK("late" + ShellOutput("tail -c +45 late.wav | nnet-transcribe --format=ctm exp/final.nnet -")
                     .substr(5) ==
        whole);
}

TEST_CASE_METHOD(WithStrides, "frame targets are given for the input's frames", "[app]") {
  WriteFile("frames/wav.scp", "ab wav/ab.wav\nba wav/ba.wav\n");
  WriteFile("frames/targets.ark",
            "ab 0 0 0 0 0 0 0 0 0 0 0 0 1 1 1 1 1 1 1 1 1 1\nba 1 1 1 1 1 1 1 1 1 1 1 1 0 0 0 0 0 "
            "0 0 0 0 0\n");
  const std::string best = ShellOutput(
      "nnet-train --config=conf --epochs=60 --time-stretch=0 --time-masks=0 --valid-fraction=0 "
      "proto frames exp\n"
      "echo ab wav/ab.wav | wav-to-feats --model=exp/final.nnet scp:- ark:- | nnet-forward "
      "exp/final.nnet ark:- ark,t:- |\n"
      "awk 'NR > 1 { printf \"%d\", ($2 > $1) }'");
  CHECK(best == "000111");
}

TEST_CASE_METHOD(WithStrides, "a pooled network learns labels, and refuses transcripts", "[app]") {
  WriteFile("proto", std::string(kStart) + "<SequencePooling> <Statistics> both\n" + kEnd);
  CHECK(Mentions(Shell("nnet-train proto data exp").err,
                 {"one row for an utterance", "transcripts"}));
  CHECK(ShellOutput("mkdir -p sorted/{low,high}; cp wav/{a,aa,aaa}.wav sorted/low; cp "
                    "wav/{b,bb,bbb}.wav sorted/high\n"
                    "nnet-train --config=conf proto sorted labels; nnet-transcribe "
                    "labels/final.nnet wav/aaaa.wav wav/bbbb.wav") == "aaaa low\nbbbb high\n");
}

TEST_CASE_METHOD(WithStrides, "strides that leave too few rows for the text are refused", "[app]") {
  WriteFile("proto", std::string(kStart) + "<Subsample> <Stride> 9\n" + kEnd);
  CHECK(Mentions(Shell("nnet-train proto data exp").err, {"ERROR", "too short for this network"}));
}

TEST_CASE_METHOD(WithStrides, "the blank may be any output, in training and in every search",
                 "[app]") {
  WriteFile("proto", "<Symbols> 4 a <space> b <blk> </Symbols>\n" + ReadFile("proto"));
  ShellOutput("nnet-train --config=conf --epochs=60 proto data exp");
  ShellOutput("cut -d' ' -f2- data/text | tr ' ' '\\n' | sort -u >words");
  for (const std::string search : {"", "--words=words"}) {
    CHECK(ShellOutput("nnet-transcribe " + search +
                      " exp/final.nnet scp:data/wav.scp | nnet-score data/text -")
              .starts_with("%WER 0.00"));
  }
  WriteFile("word.wav", WavBytes(Say("abab"), kRate));
  CHECK(Mentions(
      ShellOutput("nnet-transcribe --keywords=abab --threshold=0.2 exp/final.nnet word.wav"),
      {"abab"}));
}

TEST_CASE("each prototype in the manual's page on networks makes a model that runs", "[app]") {
  const std::string page = ReadFile(TestsFolder() / "../docs/networks.md");
  const Scratch scratch;
  const std::regex example("```\n([^`]*)```");
  int count = 0;
  for (std::sregex_iterator found(page.begin(), page.end(), example), end; found != end; ++found) {
    WriteFile("proto", found->str(1));
    CHECK(Mentions(ShellOutput("nnet-initialize proto model; nnet-bench --model=model --seconds=1"),
                   {"times real time"}));
    ++count;
  }
  CHECK(count >= 5);
}

TEST_CASE_METHOD(WithStrides, "nnet-bench times a user's model, and shares out its time", "[app]") {
  const std::string report = ShellOutput(
      "sed s/auto/3/ proto | nnet-initialize - model; nnet-bench --model=model --seconds=1");
  INFO(report);
  CHECK(Mentions(report, {"whole ", "live ", "times real time, in chunks of 0.1 s", " MB",
                          "front end", "component 6 <Attention>"}));
  double total = 0;
  for (const std::string& word : Split(report)) total += word.ends_with('%') ? std::stod(word) : 0;
  CHECK(std::abs(total - 100) < 1);
  CHECK(Mentions(Shell("nnet-bench --model=model --seconds=0.01").err, {"too short", "--seconds"}));
}

}  // namespace
}  // namespace linnet::test
