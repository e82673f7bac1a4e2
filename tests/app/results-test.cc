// Segments, subtitles, scores and sessions, with a model whose answers are known.
#include "linnet/api/recognizer.h"
#include "linnet/base/text.h"
#include "support/pitches.h"
#include "support/scratch.h"
#include "support/testing.h"

namespace linnet::test {
namespace {

struct WithPitches : Scratch {
  WithPitches() {
    WriteFile("model", ReadFile(TestsFolder() / "support/pitches.nnet"));
    // Its one output says whether the frame is loud.
    WriteFile("vad",
              "<Nnet> <AffineTransform> 1 3 [ 1 1 1 ] [ 0 ] <Sigmoid> 1 1 </Nnet>\n"
              "<Frontend> <SampleFrequency> 8000 <NumMelBins> 3 <Dither> 0 </Frontend> <Symbols> 1 "
              "speech </Symbols>");
    Write("u.wav", "..........ab ba............... b.....");
  }
  static void Write(const std::string& path, std::string_view pattern) {
    WriteFile(path, WavBytes(Pitches(pattern), 8000));
  }
};

/// With each decimal number rounded to a tenth.
std::string Roughly(const std::string& command) {
  return ShellOutput(
      command +
      R"( | awk '{ for (i = 1; i <= NF; ++i) if ($i ~ /^[0-9]+\.[0-9]+$/) $i = sprintf("%.1f", $i) } 1')");
}

TEST_CASE_METHOD(WithPitches, "a detector gives segments in each format, which score", "[app]") {
  const std::string hear = "nnet-transcribe --padding=0 ";
  CHECK(Roughly(hear + "vad u.wav") == "u 1.0 1.5 speech\nu 3.0 3.2 speech\n");
  CHECK(Roughly(hear + "--format=audacity vad - <u.wav") == "1.0 1.5 speech\n3.0 3.2 speech\n");
  CHECK(Roughly(hear + "--format=rttm --min-duration=0.3 vad u.wav") ==
        "SPKR-INFO u 1 <NA> <NA> <NA> unknown speech <NA> <NA>\n"
        "SPEAKER u 1 1.0 0.5 <NA> <NA> speech 1.0 <NA>\n");
  ShellOutput("mkdir d; echo u u.wav >d/wav.scp; " + hear +
              "--format=segments vad d >segments; mv segments d");
  CHECK(ShellOutput("nnet-transcribe model d | cut -d' ' -f2-") == "ab ba\nb\n");
  WriteFile("ref.rttm", "SPEAKER u 1 1 2 <NA> <NA> x\nSPEAKER u 1 2 3 <NA> <NA> y\n");
  CHECK(ShellOutput("echo u 2 5.5 speech | nnet-score ref.rttm -") ==
        "%MISS 25.00 [ 1.00 s / 4.00 s of speech ]\n%FALSE 12.50 [ 0.50 s / 4.00 s of speech ]\n");
  CHECK(Mentions(Shell(": >empty.rttm; nnet-score empty.rttm ref.rttm").err,
                 {"empty.rttm", "no SPEAKER line"}));
}

TEST_CASE_METHOD(WithPitches, "a detector with one output can be fine-tuned", "[app]") {
  Write("d/1.wav", "..aaaa..bbbb..");
  WriteFile("d/1.txt", "0.2\t0.6\tspeech\n");
  ShellOutput("nnet-train --epochs=300 --learn-rate=0.1 --time-stretch=0 --freq-masks=0 vad d exp");
  CHECK(Roughly("nnet-transcribe --padding=0 exp/final.nnet d") == "1 0.2 0.6 speech\n");
}

TEST_CASE_METHOD(WithPitches, "cutting at pauses or into windows keeps the words and their times",
                 "[app]") {
  const std::string whole = Roughly("nnet-transcribe --format=ctm model u.wav");
  CHECK(Split(whole, "\n").size() == 3);
  for (const std::string flag : {"--vad=vad", "--window-seconds=1", "--window-seconds=1.3"})
    CHECK(Roughly("nnet-transcribe --format=ctm " + flag + " model u.wav") == whole);
}

TEST_CASE_METHOD(WithPitches, "subtitles break at pauses, and keep text as text", "[app]") {
  WriteFile("text", "17 19\n");
  CHECK(Mentions(Shell("nnet-align model u.wav text").err, {"text", "'17'"}));
  WriteFile("text", "Ab & ba.\nB!\n");
  CHECK(Mentions(ShellOutput("nnet-align --format=srt model u.wav text"),
                 {"1\n00:00:00,9", "\nAb & ba.\n\n2\n00:00:03,", "\nB!\n\n"}));
  ShellOutput("sed -i 's/ a b <.Sym/ <i> b <\\/Sym/' model");
  CHECK(Mentions(ShellOutput("nnet-transcribe --format=vtt model u.wav"),
                 {"WEBVTT\n\n1\n", "\n&lt;i&gt;b b&lt;i&gt;\n"}));
}

TEST_CASE_METHOD(WithPitches, "subtitles of two recordings are refused before the first", "[app]") {
  Write("d/v.wav", "a");
  WriteFile("d/wav.scp", "u u.wav\nv d/v.wav\n");
  for (const std::string sources : {"u.wav d/v.wav", "scp:d/wav.scp", "d"}) {
    const Outcome outcome = Shell("nnet-transcribe --format=srt model " + sources);
    CHECK(Mentions(outcome.err, {"ERROR", "one at a time"}));
    CHECK(outcome.out.empty());
  }
  CHECK(Mentions(Shell("nnet-transcribe --format=srt model scp:- <d/wav.scp").err,
                 {"one at a time"}));
  CHECK(Mentions(Shell("nnet-transcribe --format=srt --nbest=2 model u.wav").err, {"--nbest"}));
}

struct WithCall : WithPitches {
  WithCall() {
    // The last two turns overlap.
    WriteCall("call.wav", "..ab ba............... a b a .......",
              "...........ba ab....... b a bab.....");
  }
  static void WriteCall(const std::string& path, const std::string& left,
                        const std::string& right) {
    const std::vector<float> first = Pitches(left);
    const std::vector<float> second = Pitches(right);
    REQUIRE(first.size() == second.size());
    std::vector<float> both;
    for (size_t i = 0; i < first.size(); ++i) both.insert(both.end(), {first[i], second[i]});
    WriteFile(path, WavBytes(both, 8000, 2));
  }
};

TEST_CASE_METHOD(WithCall, "a call's channels become turns, from any source", "[app]") {
  WriteFile("d/wav.scp", "call call.wav\n");
  WriteFile("d/segments", "early call 0 1.8\nlate call 1.8 3.6\n");
  for (const std::string source : {"call.wav", "- <call.wav", "scp:d/wav.scp", "d"}) {
    CAPTURE(source);
    CHECK(Roughly("nnet-transcribe --channel=all model " + source + " | sed s/^stdin/call/") ==
          "call 0.2 0.7 channel-0 ab ba\ncall 1.1 1.6 channel-1 ba ab\n"
          "call 2.3 2.8 channel-0 a b a\ncall 2.4 3.1 channel-1 b a bab\n");
  }
  CHECK(
      ShellOutput("nnet-transcribe --channel=all model u.wav call.wav | cut -d' ' -f1,4 | uniq") ==
      "u channel-0\ncall channel-0\ncall channel-1\ncall channel-0\ncall channel-1\n");
  CHECK(Mentions(Shell("nnet-transcribe --channel=both model call.wav").err,
                 {"found 'both'", "all"}));
  CHECK(Mentions(Shell("nnet-transcribe --channel=all --nbest=2 model call.wav").err, {"--nbest"}));
  CHECK(Mentions(Shell("TMPDIR=none nnet-transcribe --channel=all model call.wav").err,
                 {"in none", "TMPDIR"}));
}

TEST_CASE_METHOD(WithCall, "each format names a call's speakers", "[app]") {
  const auto hear = [](const std::string& rest) { return "nnet-transcribe --channel=all " + rest; };
  CHECK(ShellOutput(hear("--format=srt model call.wav")) ==
        "1\n00:00:00,190 --> 00:00:01,090\n[channel-0] ab ba\n\n"
        "2\n00:00:01,090 --> 00:00:02,100\n[channel-1] ba ab\n\n"
        "3\n00:00:02,290 --> 00:00:02,790\n[channel-0] a b a\n\n"
        "4\n00:00:02,390 --> 00:00:03,600\n[channel-1] b a bab\n\n");
  CHECK(Mentions(ShellOutput(hear("--format=vtt model call.wav")),
                 {"WEBVTT", "\n<v channel-1>ba ab\n"}));
  CHECK(ShellOutput(hear("--format=json model call.wav | grep -o '.}' | tr -d '}\\n'")) ==
        "0011010101");
  CHECK(ShellOutput(hear("--format=ctm model call.wav | cut -d' ' -f2 | tr -d '\\n'")) ==
        "1111122222");
  CHECK(Mentions(ShellOutput(hear("--format=audacity model call.wav")), {"\tchannel-1 bab\n"}));
  CHECK(Mentions(ShellOutput(hear("--format=rttm model call.wav")), {" bab lex channel-1 "}));
  CHECK(Mentions(ShellOutput(hear("--format=rttm vad call.wav")), {"<NA> channel-1-speech "}));
  CHECK(Mentions(ShellOutput(hear("--format=segments vad call.wav")), {"call-channel-1-speech-"}));
  CHECK(
      Mentions(ShellOutput(hear("vad call.wav")), {" speech channel-0\n", " speech channel-1\n"}));
  CHECK(Mentions(ShellOutput(hear("--keywords=bab model call.wav")),
                 {"call bab 2.", " channel-1\n"}));
}

/// All that a command writes to its terminal.
std::string OnTerminal(const std::string& command) {
  return ShellOutput("script -qec '" + command + "' /dev/null");
}

/// What stays on the screen, where each line is written over from its last carriage return.
std::string LeftOnScreen(const std::string& written) {
  std::string screen;
  for (std::string line : Split(written, "\n")) {
    if (line.ends_with('\r')) line.back() = '\n';
    const size_t erased = line.rfind("\r\033[K");
    screen += erased == std::string::npos ? line : line.substr(erased + 4);
  }
  return screen;
}

TEST_CASE_METHOD(WithPitches, "a terminal shows a bar, and keeps only the words", "[app]") {
  // Long enough to be printed as it is heard, and with a warning at its end.
  std::string pattern;
  for (int word = 0; word < 30; ++word) pattern += "ab " + std::string(27, '.');
  const std::string bytes = WavBytes(Pitches(pattern), 8000);
  WriteFile("long.wav", bytes.substr(0, bytes.size() - 100));
  const std::string command = "nnet-transcribe model long.wav u.wav";
  const Outcome plain = Shell(command);
  REQUIRE(Mentions(plain.err, {"WARNING"}));
  const std::string written = OnTerminal(command);
  CHECK(Mentions(written, {"%", "left  long"}));
  CHECK(LeftOnScreen(written) == plain.err + plain.out);
  CHECK(Mentions(OnTerminal(command + " >words"), {"left  long"}));
  CHECK(ReadFile("words") == plain.out);
  CHECK(OnTerminal("cat long.wav | nnet-transcribe model -").find('%') == std::string::npos);
  CHECK(OnTerminal(command + " | cat").find('%') == std::string::npos);
}

TEST_CASE_METHOD(WithPitches, "good files survive a bad one, and keys stay apart", "[app]") {
  Write("x/u.wav", "a");
  WriteFile("bad.wav", "not audio");
  const Outcome outcome = Shell("nnet-transcribe model u.wav bad.wav x/u.wav");
  CHECK(outcome.status == 255);
  CHECK(outcome.out == "u ab ba b\nx/u a\n");
  CHECK(Mentions(outcome.err, {"ERROR", "bad.wav", "ffmpeg"}));
}

TEST_CASE_METHOD(WithPitches, "tuning finds weights at which no word is deleted", "[app]") {
  WriteFile("lm", "\\data\\\nngram 1=3\n\\1-grams:\n-9 ab\n-9 ba\n-12 b\n\\end\\\n");
  WriteFile("ref", "u ab ba b\n");
  const std::string flags =
      Split(ShellOutput("nnet-transcribe --lm=lm --tune=ref model u.wav"), "\n").back();
  CHECK(ShellOutput("nnet-transcribe --lm=lm --lm-weight=4 model u.wav") != "u ab ba b\n");
  CHECK(ShellOutput("nnet-transcribe --lm=lm " + flags + " model u.wav") == "u ab ba b\n");
}

TEST_CASE_METHOD(Scratch, "scores show errors, speakers, classes and keywords", "[app]") {
  WriteFile("ref", "1 a b c\n2 <i>\n3 a\n");
  WriteFile("hyp", "1 a x\n2 <i> y\n3 a\n");
  WriteFile("speakers", "1 ann\n2 bob\n3 bob\n");
  CHECK(Mentions(
      ShellOutput("nnet-score --errors=1 --confusions=9 --utt2spk=speakers --report=page ref hyp"),
      {"1\n  ref: a b c\n  hyp: a x *\n         S D\n", "  1      *     y\n",
       "  bob      50.00 [ 1 / 2,", "\n%WER 60.00"}));
  ShellOutput("nnet-score --errors=9 --report=page ref hyp");
  CHECK_FALSE(Mentions(ReadFile("page"), {"<i>"}));
  CHECK(Mentions(ReadFile("page"), {"&lt;i&gt;"}));
  CHECK(Mentions(
      Words(ShellOutput(
          "nnet-score --classes <(printf '1 a\\n2 a\\n3 b\\n') <(printf '1 a\\n2 b\\n3 b\\n')")),
      {"a b a 1 1 b 0 1 %WER"}));
  WriteFile("found", "1 a 0 0.9\n2 a 0 0.8\n1 a 1 0.7\n3 a 0 0.6\n");
  CHECK(Mentions(ShellOutput("nnet-score --keywords=a --hours=1 ref found"),
                 {"%MISS 50.00 [ 1 / 2 ]", "--threshold=0.9"}));
  CHECK(Mentions(ShellOutput("nnet-score --keywords=a --hours=2 ref found"),
                 {"%MISS 0.00 [ 0 / 2 ]", "--threshold=0.6"}));
}

std::vector<int16_t> SamplesOf(std::string_view pattern) {
  const std::vector<float> sound = Pitches(pattern);
  return {sound.begin(), sound.end()};
}

TEST_CASE_METHOD(WithPitches, "a session's words are partial until the pause after them", "[app]") {
  Session session(Recognizer::Load("model"));
  session.Accept(SamplesOf(".ab b."));
  CHECK(session.TakeResults().empty());
  CHECK(session.Partial().text == "ab b");
  session.Accept(SamplesOf(".........."));
  CHECK(session.TakeResults().at(0).text == "ab b");
  session.Accept(SamplesOf(" a."));
  session.Reset();
  session.Accept(SamplesOf("..b."));
  session.Finish();
  CHECK(std::abs(session.TakeResults().at(0).words.at(0).start - 0.2) < 0.03);
  CHECK_REFUSES(Recognizer::FromMemory(ReadFile("model").substr(0, 150)), "the model in memory");
}

TEST_CASE_METHOD(Scratch, "quantised weights make a small file that converts back", "[app]") {
  WriteFile("proto",
            "<AffineTransform> <InputDim> 100 <OutputDim> 90\n<Convolution> <OutputDim> 300 "
            "<KernelSize> 3\n<AffineTransform> <OutputDim> 200");
  ShellOutput(
      "nnet-initialize proto fp32; for p in int8 fp16; do nnet-copy --precision=$p fp32 $p; done; "
      "nnet-copy --binary=false int8 text");
  CHECK(ReadFile("int8").size() < ReadFile("fp32").size() / 3);
  CHECK(ReadFile("fp16").size() < ReadFile("fp32").size() * 0.51);
  const Plain in = RandomPlain(7, 100, 1);
  const auto output_of = [&](const char* file) {
    Input input(file);
    return Plain(Model::ReadForInference(input, Device::Cpu()).nnet.Forward(in.View()));
  };
  CHECK(Distance(output_of("fp16"), output_of("fp32")) < 2e-3);
  CHECK(Distance(output_of("int8"), output_of("fp32")) < 0.12);
  CHECK((Distance(output_of("int8"), output_of("text")) > 1e-3) ==
        (Device::Cpu().Precisions().size() > 1));
  // The layer on the raw features stays as it was.
  CHECK(Plain(Model::Read("int8").nnet.Parameters()[0].parameter->Value()) ==
        Plain(Model::Read("fp32").nnet.Parameters()[0].parameter->Value()));
  CHECK(Mentions(Shell("nnet-copy --precision=int8 --binary=false fp32 out").err, {"binary"}));
}

TEST_CASE_METHOD(Scratch, "the rounding errors of an int8 filter's taps do not add up", "[app]") {
  constexpr int kTaps = 30;
  constexpr int kChannels = 20;
  WriteFile("proto", "<LayerNorm> <InputDim> 20\n<Convolution> <KernelSize> 30 <ParamRange> 1.27");
  ShellOutput("nnet-initialize proto fp32; nnet-copy --precision=int8 fp32 int8");
  const auto weights_of = [](const char* file) {
    return Plain(Model::Read(file).nnet.GetComponent(1).Parameters()[0].parameter->Value());
  };
  const Plain exact = weights_of("fp32");
  const Plain rounded = weights_of("int8");
  const Plain sums(kChannels, kChannels, [&](int in, int out) {
    return Sum(kTaps, [&](int tap) {
      return rounded(tap * kChannels + in, out) - exact(tap * kChannels + in, out);
    });
  });
  // A level is 0.01. Rounded each by itself, 30 taps would be off by 1.6 levels on average.
  CHECK(Distance(sums, Plain(kChannels, kChannels)) < 0.0151);
  CHECK(Distance(rounded, exact) > 0.004);
}

TEST_CASE_METHOD(Scratch, "each layer of an int8 file keeps its weights only in int8",
                 "[quantized]") {
  const std::string layer =
      GENERATE("<Convolution> <OutputDim> 128 <KernelSize> 5 <Groups> 4",
               "<DeepFsmn> <HidSize> 200 <LOrder> 3 <ROrder> 1", "<Gru> <OutputDim> 128",
               "<LstmProjected> <OutputDim> 96 <CellDim> 128",
               "<ConvolutionalComponent> <OutputDim> 400 <PatchDim> 23 <PatchStep> 1 "
               "<PatchStride> 24");
  CAPTURE(layer);
  WriteFile("proto", "<LayerNorm> <InputDim> 96\n" + layer);
  ShellOutput("nnet-initialize proto fp32; nnet-copy --precision=int8 fp32 int8");
  Input input("int8");
  Nnet small = Model::ReadForInference(input, Device::Cpu()).nnet;
  int matrices = 0;
  for (const ParameterSlot& slot : small.Parameters()) {
    if (slot.parameter->NumRows() * slot.parameter->NumCols() < 8192) continue;
    CHECK(slot.parameter->IsOnlyPacked());
    ++matrices;
  }
  CHECK(matrices > 0);

  const Plain in = RandomPlain(9, 96, 1);
  const Plain want(Model::Read("int8", Device::Cpu()).nnet.Forward(in.View()));
  const Plain got(small.Forward(in.View()));
  const Plain error(want.rows, want.cols, [&](int r, int c) { return got(r, c) - want(r, c); });
  const double relative_error = std::sqrt(Dot(error, error) / Dot(want, want));
  CHECK(relative_error > 1e-4);  // The inputs were rounded too.
  CHECK(relative_error < 0.03);
}

}  // namespace
}  // namespace linnet::test
