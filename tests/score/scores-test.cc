// nnet-score's figures, against counts made by hand.
#include "support/scratch.h"
#include "support/testing.h"

namespace linnet::test {
namespace {

std::string Silence(int seconds) { return WavBytes(std::vector<float>(1000L * seconds), 1000); }

TEST_CASE_METHOD(Scratch, "character errors count spaces, after the text is folded", "[score]") {
  WriteFile("ref", "1 Été, là\n");
  WriteFile("hyp", "1 e\u0301te\u0301la\n");
  CHECK(ShellOutput(
            "nnet-score --units=characters --case=lower --drop-punctuation --errors=1 ref hyp") ==
        "1\n"
        "  ref: é t é _ l à\n"
        "  hyp: é t é * l a\n"
        "             D   S\n"
        "%CER 33.33 [ 2 / 6, 0 ins, 1 del, 1 sub ]\n");
}

TEST_CASE_METHOD(Scratch, "any error against empty references is an infinite rate", "[score]") {
  WriteFile("ref", "1\n");
  CHECK(ShellOutput("nnet-score ref ref") == "%WER 0.00 [ 0 / 0, 0 ins, 0 del, 0 sub ]\n");
  CHECK(ShellOutput("echo 1 a | nnet-score ref -") == "%WER inf [ 1 / 0, 1 ins, 0 del, 0 sub ]\n");
}

TEST_CASE_METHOD(Scratch, "a corpus of labels gives its test split, speakers and confusions",
                 "[score]") {
  for (const char* name : {"train/no/cy", "test/no/ann", "test/yes/ann", "test/yes/bob"})
    WriteFile(fmt::format("d/{}_nohash_0.wav", name), Silence(1));
  WriteFile("hyp", "test/no/ann_nohash_0 no\ntest/yes/ann_nohash_0 no\n");
  CHECK(Mentions(Words(ShellOutput("nnet-score --by-speaker d hyp")),
                 {"ann 50.00 [ 1 / 2,", "bob 100.00 [ 1 / 1,", "* no yes no 0 1 0 yes 1 1 0",
                  "%WER 66.67 [ 2 / 3, 0 ins, 1 del, 1 sub ]"}));
}

TEST_CASE_METHOD(Scratch, "false alarms an hour are by the length of the corpus's clips",
                 "[score]") {
  // 24 s and 12 s are a hundredth of an hour.
  WriteFile("r.wav", Silence(40));
  WriteFile("d/wav.scp", "r r.wav\n");
  WriteFile("d/segments", "u r 1 25\nv r 28 -1\n");
  WriteFile("d/rttm", "r 2 3 hey_you\nr 30 31 Hey_You\nr 33 34 they_young\n");
  WriteFile("found", "u hey_you 1 0.9\nu hey_you 9 0.8\nv hey_you 2 0.7\n");
  CHECK(Mentions(Words(ShellOutput("nnet-score --keywords='hey you' d found")),
                 {"said 2 times in 0.01 hours", "0.9 1 50.0 0 0.00", "0.7 0 0.0 1 100.00",
                  "%MISS 50.00 [ 1 / 2 ]"}));
  CHECK(Mentions(Shell("echo w hey 1 0.5 | nnet-score --keywords=hey d -").err,
                 {"ERROR", "'w'", "does not list"}));
}

TEST_CASE_METHOD(Scratch, "segments of a whole recording are scored against its clips", "[score]") {
  WriteFile("d/wav.scp", "r r.wav\n");
  WriteFile("d/segments", "u r 0 10\nv r 10 20\n");
  WriteFile("d/rttm", "r 8 12 speech\nr 15 19 speech\n");
  CHECK(ShellOutput("echo r 9 16 speech | nnet-score d -") ==
        "%MISS 50.00 [ 4.00 s / 8.00 s of speech ]\n%FALSE 37.50 [ 3.00 s / 8.00 s of speech ]\n");
}

}  // namespace
}  // namespace linnet::test
