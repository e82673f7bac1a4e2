// Subtitles, CTM, RTTM and JSON are valid for the tools that read them.
#include "linnet/app/transcribe/subtitles.h"
#include "linnet/base/text.h"
#include "support/pitches.h"
#include "support/scratch.h"
#include "support/testing.h"

namespace linnet::test {
namespace {

struct WithPitchModel : Scratch {
  WithPitchModel() { std::filesystem::copy(TestsFolder() / "support/pitches.nnet", "model"); }
};

/// Each word takes 0.25 s.
std::string SubtitlesOf(const std::string& text, const SubtitleOptions& options,
                        bool joined = false) {
  Subtitles subtitles(options, /*is_vtt=*/false);
  std::string all;
  for (double time = 0; const std::string& word : Split(text)) {
    all += subtitles.Add({word, time, time + 0.25, 1, joined});
    time += 0.25;
  }
  return all + subtitles.Advance(HUGE_VAL);
}

TEST_CASE("a subtitle keeps to its lines, and breaks at punctuation", "[app]") {
  CHECK(SubtitlesOf("one two three. four five, six seven", {.line_width = 14}) ==
        "1\n00:00:00,000 --> 00:00:00,750\none two three.\n\n"
        "2\n00:00:00,750 --> 00:00:02,250\nfour five,\nsix seven\n\n");
  CHECK(SubtitlesOf("so press four. For more", {.line_width = 16}) ==
        "1\n00:00:00,000 --> 00:00:01,750\nso press four.\nFor more\n\n");
  CHECK(SubtitlesOf("go on. Or do not", {.line_width = 12}) ==
        "1\n00:00:00,000 --> 00:00:01,750\ngo on.\nOr do not\n\n");
  CHECK(SubtitlesOf("山 川 山", {.line_width = 5, .lines = 1}, /*joined=*/true) ==
        "1\n00:00:00,000 --> 00:00:00,500\n山川\n\n2\n00:00:00,500 --> 00:00:01,250\n山\n\n");
}

TEST_CASE_METHOD(WithPitchModel, "a recording's parts come in the order that each format wants",
                 "[app]") {
  const std::vector<float> left = Pitches(".a.......b..");
  const std::vector<float> right = Pitches(".....b......");
  std::vector<float> both;
  for (size_t index = 0; index < left.size(); ++index)
    both.insert(both.end(), {left[index], right[index]});
  WriteFile("call.wav", WavBytes(both, 8000, 2));
  WriteFile("d/wav.scp", "call call.wav\n");
  WriteFile("d/segments", "x call 0.8 1.2 0\ny call 0.4 0.8 1\nz call 0 0.4 0\n");
  const std::string hear = "nnet-transcribe --format=";
  CHECK(ShellOutput(hear + "ctm model d | cut -d' ' -f2,5") == "1 a\n1 b\n2 b\n");
  CHECK(ShellOutput(hear + "rttm model d | cut -d' ' -f1,3,6-8") ==
        "LEXEME 1 a lex <NA>\nLEXEME 2 b lex <NA>\nLEXEME 1 b lex <NA>\n");
  CHECK(Mentions(ShellOutput(hear + "json model d | grep '\"y\"'"), {"\"channel\":1"}));
  const std::vector<std::string> times =
      Split(ShellOutput(hear + "srt --lines=1 --line-width=1 model d | grep -e '-->'"), " \n->");
  CHECK(times.size() == 6);
  CHECK(std::ranges::is_sorted(times));
  CHECK(ShellOutput(hear + "text --case=upper --channel=1 model call.wav") == "call B\n");
}

TEST_CASE_METHOD(WithPitchModel, "live subtitles come in the pause, and Ctrl-C prints the rest",
                 "[app]") {
  WriteFile("u.wav", WavBytes(Pitches(".a.b............b.a."), 8000));
  // Job control, or a background job would ignore the signal.
  const Outcome outcome = Shell(R"(set -m; mkfifo live
      nnet-transcribe --format=srt model - <live >out &
      exec 3>live; tail -c +45 u.wav >&3
      for _ in {1..600}; do grep -qx ab out && break; sleep 0.1; done
      cp out early; kill -INT $!; wait $! || echo $?)");
  CHECK(outcome.out == "130\n");
  CHECK(ShellOutput("grep -x '[ab][ab]' early") == "ab\n");
  CHECK(ShellOutput("grep -x '[ab][ab]' out") == "ab\nba\n");
}

TEST_CASE_METHOD(WithPitchModel, "nnet-align reports text that the audio lacks", "[app]") {
  WriteFile("u.wav", WavBytes(Pitches(".a. .a.a. .a."), 8000));
  CHECK(Shell("nnet-align model u.wav <(echo a aa a)").err.empty());
  CHECK(Mentions(Shell("nnet-align model u.wav <(echo a aa a bb b bb)").err,
                 {"u: ", "lack", "'bb b bb'"}));
}

TEST_CASE_METHOD(WithPitchModel, "classes without names give segments by their numbers", "[app]") {
  WriteFile("u.wav", WavBytes(Pitches("...aaa..."), 8000));
  ShellOutput("sed -i '/<Symbols>/d' model");
  CHECK(ShellOutput("nnet-transcribe --segments=2 --padding=0 model u.wav | awk '{ printf \"%.1f "
                    "%.1f %s\", $2, $3, $4 }'") == "0.3 0.6 2");
}

}  // namespace
}  // namespace linnet::test
