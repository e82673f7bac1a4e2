// Kills, full disks and closed pipes, at random moments of every program that writes.
#include <set>

#include "linnet/base/clock.h"
#include "linnet/base/text.h"
#include "support/tones.h"

namespace linnet::test {
namespace {

/// Each ends with the file that it writes, which is several times as large as a pipe's buffer.
std::vector<std::string> Writers() {
  const std::string text = "--binary=false ";
  const std::string frames = text + "ark:feats ark:post nnet out";
  const std::string lattices = text + "nnet hmm ark:feats ark:lattices ark:ali out";
  return {"cmvn-to-nnet cmvn out",
          "feat-to-post ark:long ark:out",
          "nnet-concat " + text + "nnet /dev/null out",
          "nnet-copy " + text + "nnet out",
          "nnet-export wide out.safetensors",
#ifdef LINNET_HAS_ONNX
          "nnet-export wide out.onnx",
#endif
          "nnet-forward wide ark:long ark:out",
          "nnet-import wide.safetensors out",
          "nnet-initialize " + text + "proto out",
          "nnet-lm sentences out",
          "nnet-set-learnrate " + text + "nnet out",
          "nnet-train-frmshuff --minibatch-size=2 " + frames,
          "nnet-train-mmi-sequential " + lattices,
          "nnet-train-mpe-sequential " + lattices,
          "nnet-train-multistream --num-streams=1 " + frames,
          "nnet-train-multistream-perutt " + frames,
          "nnet-train-perutt " + frames,
          "paste-post ark:lengths 2:2 ark:long.post ark:long.post ark:out",
          "rbm-convert-to-nnet " + text + "rbm out",
          "rbm-train-cd1-frmshuff --minibatch-size=2 rbm ark:feats out",
          "train-transitions large.hmm ark:ali out",
          "transf-to-nnet " + text + "matrix out",
          "wav-to-feats --sample-frequency=8000 --frame-shift=1 scp:wav.scp ark:out"};
}

std::string Repeated(std::string_view text, int count) {
  return Join(std::vector<std::string>(count, std::string(text)), "");
}

std::string TransitionsFor(int states) {
  return fmt::format(
      "<TransitionModel> <Topology> <TopologyEntry> <ForPhones> 1 </ForPhones> <State> 0 "
      "<PdfClass> 0 "
      "<Transition> 0 0.5 <Transition> 1 0.5 </State> <State> 1 </State> </TopologyEntry> "
      "</Topology> "
      "<Triples> {} {}</Triples> <LogProbs> [ 0 {}] </LogProbs> </TransitionModel>",
      states, Repeated("1 0 0 ", states), Repeated("-1 -1 ", states));
}

struct WithInputs : Scratch {
  WithInputs() {
    const std::string row = Repeated("0.1234567 ", 200) + "\n";
    WriteFile("feats", "u [ " + Repeated(row, 2) + "]\n");
    WriteFile("long", Repeated("u [ " + Repeated(row, 30) + "]\n", 8));
    WriteFile("long.post", "u " + Repeated("[ 0 1 ] ", 20'000) + "\n");
    WriteFile("lengths", "u 20000\n");
    WriteFile("post", "u [ 0 1 ] [ 1 1 ]\n");
    WriteFile("ali", "u 1 2\n");
    WriteFile("lattices", "u\n0 1 9 1,0,1_2\n1\n\n");
    WriteFile("hmm", TransitionsFor(1));
    WriteFile("large.hmm", TransitionsFor(15'000));
    WriteFile("cmvn", "[ " + Repeated("1.1 ", 40'000) + "3\n" + Repeated("2.3 ", 40'000) + "0 ]");
    WriteFile("matrix", "[ " + Repeated(row, 200) + "]");
    WriteFile("tone.wav", WavBytes(Say(std::string(30, 'a')), kRate));
    WriteFile("wav.scp", "u tone.wav\n");
    WriteFile("proto", "<AffineTransform> <InputDim> 200 <OutputDim> 150\n<Softmax>");
    ShellOutput(
        "nnet-initialize proto nnet\n"
        "sed s/150/400/ proto | nnet-initialize - wide; nnet-export wide wide.safetensors\n"
        "echo '<Rbm> <InputDim> 200 <OutputDim> 150 <VisibleType> bern <HiddenType> bern' | "
        "nnet-initialize - rbm\n"
        "seq 20000 >sentences");
  }
};

TEST_CASE("every program is among those whose faults are tested", "[faults]") {
  std::set<std::string> untested;
  for (const auto& entry : std::filesystem::directory_iterator(ProgramsFolder())) {
    if (entry.is_regular_file() && !entry.path().has_extension())
      untested.insert(entry.path().filename());
  }
  for (const std::string& command : Writers()) untested.erase(Split(command).front());
  untested.erase("nnet-fetch");  // tests/python/test_fetch.py has its faults.
  untested.erase("nnet-serve");  // So has tests/python/test_serve.py.
  // These have the two tests at the end.
  CHECK(untested == std::set<std::string>{"nnet-align", "nnet-bench", "nnet-info", "nnet-score",
                                          "nnet-train", "nnet-transcribe"});
}

TEST_CASE_METHOD(WithInputs, "a fault leaves the old file or the whole new one, and no status 0",
                 "[faults]") {
  constexpr int kPipeBuffer = 1 << 17;
  Random random(1);
  for (const std::string& command : Writers()) {
    CAPTURE(command);
    const std::string out = Split(command, " :").back();
    const double start = WallSeconds();
    ShellOutput(fmt::format("rm -f out*; {}", command));
    const double seconds = WallSeconds() - start;
    const std::string whole = ReadFile(out);
    const auto size = static_cast<int>(whole.size());
    REQUIRE(size > kPipeBuffer);
    const auto run = [&](const std::string& script) {
      return Shell(fmt::format("rm -f out*; echo -n old >{}\n{}", out, script));
    };

    for (int trial = 0; trial < 2; ++trial) {
      // At any moment, and then soon after the writing has begun.
      const std::string wait = trial == 0 ? fmt::format("sleep {:f}", random.Uniform(0, seconds))
                                          : fmt::format(
                                                "while kill -0 $! && [[ $(<{}) == old ]] && ! "
                                                "compgen -G '*.partial-*'; do :; done",
                                                out);
      run(fmt::format("{} & {}; kill -9 $!; wait", command, wait));
      const std::string left = ReadFile(out);
      CHECK((left == "old" || left == whole));
    }

    CHECK(run(fmt::format("prlimit --fsize={} {}", random.Below(size), command)).status == 255);
    CHECK(ReadFile(out) == "old");
    CHECK(ShellOutput("ls out*") == out + "\n");

    const Outcome full = run(fmt::format("ln -sf /dev/full {}; {}", out, command));
    CHECK(full.status == 255);
    CHECK(Mentions(full.err, {out, "No space left"}));

    const Outcome closed = run(fmt::format("rm {0}; mkfifo {0}; head -c {1} {0} >/dev/null & {2}",
                                           out, random.Below(size - kPipeBuffer), command));
    CHECK(closed.status == 255);
    CHECK(Mentions(closed.err, {out, "Broken pipe"}));
  }
}

TEST_CASE_METHOD(WithTones, "a run on a disk that fills up resumes, and ends with the same bits",
                 "[faults]") {
  // Few utterances and a wide layer, so that the features fit and the models may not.
  const std::string train =
      "nnet-train --config=conf --epochs=3 --checkpoint-seconds=0 proto data ";
  ShellOutput("sed -i '7,$d' data/text data/wav.scp; sed -i s/24/120/ proto; " + train + "whole");
  const auto largest = static_cast<int>(std::filesystem::file_size("whole/checkpoint"));
  Random random(1);
  for (int trial = 0; trial < 6; ++trial) {
    const Outcome full =
        Shell(fmt::format("prlimit --fsize={} {} exp", 1000 + random.Below(largest / 2), train));
    CHECK(full.status == 255);
    CHECK(Mentions(full.err, {"File too large"}));
    ShellOutput(
        "if [[ -e exp/latest.nnet ]]; then nnet-info exp/latest.nnet; fi; [[ ! -e exp/final.nnet "
        "]]");
  }
  ShellOutput(train + "exp");
  CHECK(ReadFile("exp/final.nnet") == ReadFile("whole/final.nnet"));
}

TEST_CASE_METHOD(WithTones, "a program that prints fails if its output cannot be written",
                 "[faults]") {
  ShellOutput(
      "echo '<Symbols> 2 <blk> a </Symbols>' | cat proto - | sed 's/<NumMel/<SampleFrequency> 8000 "
      "&/' | nnet-initialize - nnet");
  for (const std::string command : {"nnet-info nnet", "nnet-score data/text data/text",
                                    "nnet-transcribe nnet wav/a.wav", "nnet-bench gru-stream"}) {
    CAPTURE(command);
    CHECK(Mentions(Shell(command + " >/dev/full").err, {"ERROR", "No space left"}));
    // The pipe's reader has gone before the program starts.
    const Outcome closed = Shell("exec 3> >(true); wait $!; " + command + " >&3");
    CHECK(closed.status == 255);
    CHECK(Mentions(closed.err, {"Broken pipe"}));
  }
}

}  // namespace
}  // namespace linnet::test
