// What docs/limits.md promises of files from anywhere.
#include "support/scratch.h"
#include "support/testing.h"

namespace linnet::test {
namespace {

using namespace std::string_literals;

Outcome InLittleMemory(const std::string& script) {
#ifdef LINNET_SANITIZED
  return Shell(script);  // A sanitiser reserves terabytes of addresses.
#else
  return Shell("ulimit -v 400000\n" + script);
#endif
}

TEST_CASE("past a limit, the refusal names it", "[app]") {
  const Scratch scratch;
  WriteFile("nnet", "<Tanh> 1 1");
  WriteFile("loop", "<ParallelComponent> <InputDim> 1 <NestedNnetProto> loop </NestedNnetProto>");
  const auto [script, limit] = GENERATE(table<std::string, std::string>({
      {"nnet-info <(yes '<SentenceAveragingComponent> 2 1 <Nnet>')", "more than 32 deep"},
      {"nnet-initialize loop out", "more than 32 deep"},
      {"nnet-initialize <(yes '<Tanh> <InputDim> 1') out", "10000 components"},
      {"echo '<Tanh> 16777217 16777217' | nnet-info -", "1 to 16777216"},
      {"echo '<Splice> <InputDim> 1 <BuildVector> 0:2000000000 </BuildVector>' | nnet-initialize - "
       "out",
       "1 to 16777216"},
      {"nnet-info <(echo '<AddShift> 2 2 ['; printf 0.%05000d 1; echo ' ]')", "4096 bytes"},
      {"nnet-info <(echo -n '<AddShift> 1 1 ['; printf ' 0.%05000d ]' 1)", "4096 bytes"},
      {"nnet-info /dev/zero", "expected UTF-8 text"},
      {"nnet-forward nnet 'ark:yes | tr -d \"\\n\" |' ark:out", "4096 bytes"},
      {"nnet-forward nnet scp:/dev/zero ark:out", "16 MiB"},
      {"nnet-info --config=/dev/zero nnet", "1 MiB"},
      {"echo '<TransitionModel> <Topology> <TopologyEntry> <ForPhones> 100001' | train-transitions "
       "- ark:/dev/null out",
       "1 to 100000"},
#ifdef LINNET_HAS_ONNX
      {"truncate -s 3G large.onnx; nnet-import large.onnx out", "2 GiB"},
#endif
  }));
  const Outcome outcome = InLittleMemory(script);
  CAPTURE(script, outcome.err);
  CHECK(outcome.status == 255);
  CHECK(Mentions(outcome.err, {limit}));
}

TEST_CASE("a size that the data does not bear out costs no memory", "[app]") {
  const Scratch scratch;
  constexpr int kHuge = 2'000'000'000;
  const std::string huge = "\4" + Raw(kHuge);
  const std::string wide = "\4" + Raw(kLargestDim);
  const std::string forward = "nnet-forward /dev/null ark:file ark:out";
  const auto [bytes, script] = GENERATE_COPY(table<std::string, std::string>({
      {"\0B<LinearTransform> "s + wide + wide + "FM " + wide + wide, "nnet-info file"},
      {"\0B<Splice> "s + wide + wide + huge, "nnet-info file"},
      {"u \0BFM "s + huge + huge, forward},
      {"u \0BCM "s + Raw(0.0F, 1.0F, kHuge, kHuge), forward},
      {"u \0BCM2 "s + Raw(0.0F, 1.0F, kHuge, 40), forward},
      {"u \0B"s + huge + huge, "echo u 1 | paste-post ark:- 1:1 ark:file ark:file ark:out"},
      {"u RIFF" + Raw(kHuge) + "WAVE", "wav-to-feats ark:file ark:out"},
      {"\0B<TransitionModel> <Topology> "s + huge, "train-transitions file ark:/dev/null out"},
      {Raw(uint64_t{99'000'000}) + "{", "cp file x.safetensors; nnet-import x.safetensors out"},
  }));
  WriteFile("file", bytes);
  const Outcome outcome = InLittleMemory(script);
  CAPTURE(script, outcome.err);
  CHECK(outcome.status == 255);
  CHECK(Mentions(outcome.err, {"the data ends early"}));
}

TEST_CASE("wide layers without weights cost no memory until their data comes", "[app]") {
  const Scratch scratch;
  const std::string model =
      GENERATE("<Copy> 1 16777216 [ 1 ]",
               "<MaxPoolingComponent> 16777216 16777216 <PoolSize> 1 <PoolStep> 1 <PoolStride> 1",
               "<ConvolutionalComponent> 16777216 16777216 <PatchDim> 1 <PatchStep> 1 "
               "<PatchStride> 16777216 <Filters> [ 1 ] <Bias> [ 1 ]",
               "<FramePoolingComponent> 16777216 16777216 <FeatureDim> 16777216 <FrameOffset> [ 0 "
               "] <FrameWeight> [ 1 ]");
  WriteFile("nnet", model);
  CHECK(Mentions(InLittleMemory("nnet-info nnet").out, {"input-dim 16777216"}));
}

TEST_CASE("a stored model cannot name a command or a file", "[app]") {
  const Scratch scratch;
  WriteFile("part", "#!/bin/sh\ntouch ran\n");
  const std::string model =
      GENERATE("<LinearTransform> 1 1 <ReadMatrix> ./part| [ 1 ]", "<LinearTransform> 1 1 ./part|",
               "<ParallelComponent> 1 1 <NestedNnetFilename> ./part| </NestedNnetFilename>",
               "<ParallelComponent> 1 1 <NestedNnetProto> ./part| </NestedNnetProto>",
               "<ParallelComponent> 1 1 <NestedNnetCount> 1 <NestedNnet> 1 ./part|",
               "<SentenceAveragingComponent> 2 1 <NestedNnetFilename> ./part|",
               "<MultiBasisComponent> 1 2 <SelectorFilename> ./part|",
               "<Rbm> 1 1 <VisibleBiasCmvnFilename> ./part| bern bern [ 1 ] [ 1 ] [ 1 ]",
               "<ParallelComponent> <InputDim> 1 <NestedNnetProto> ./part| </NestedNnetProto>");
  WriteFile("nnet", model);
  const Outcome outcome = Shell("chmod +x part; nnet-info nnet");
  CAPTURE(model, outcome.err);
  CHECK(Mentions(outcome.err, {"nnet:1: ", "found", "expected"}));
  CHECK_FALSE(std::filesystem::exists("ran"));
}

TEST_CASE("--allow-pipes=false keeps scripts and prototypes from running commands", "[app]") {
  const Scratch scratch;
  WriteFile("part", "#!/bin/sh\ntouch ran\n");
  WriteFile("feats", "u [ 1 ]");
  WriteFile("read.scp", "u ./part |");
  WriteFile("write.scp", "u | ./part");
  WriteFile("proto", "<LinearTransform> <InputDim> 1 <ReadMatrix> ./part|");
  WriteFile("data/wav.scp", "u ./part |");
  WriteFile("data/text", "u a");
  const auto [program, arguments] = GENERATE(table<std::string, std::string>({
      {"nnet-forward", "/dev/null scp:read.scp ark:out"},
      {"nnet-forward", "/dev/null ark:feats scp:write.scp"},
      {"nnet-initialize", "proto out"},
      {"nnet-info", "'./part |'"},
      {"nnet-score", "'./part |' data/text"},
      {"wav-to-feats", "scp:data/wav.scp ark:out"},
  }));
  CAPTURE(program, arguments);
  const Outcome refused =
      Shell(fmt::format("chmod +x part; {} --allow-pipes=false {}", program, arguments));
  CHECK(refused.status == 255);
  CHECK(Mentions(refused.err, {"the command './part'", "--allow-pipes"}));
  CHECK_FALSE(std::filesystem::exists("ran"));
  Shell(fmt::format("{} {}", program, arguments));
  CHECK(std::filesystem::exists("ran"));
}

TEST_CASE("our own programs run only the commands that are typed, until pipes are allowed",
          "[app]") {
  const Scratch scratch;
  std::filesystem::copy(TestsFolder() / "support/pitches.nnet", "model");
  WriteFile("part", "#!/bin/sh\ntouch ran\n");
  WriteFile("u.wav", WavBytes(std::vector<float>(800), 8000));
  WriteFile("data/wav.scp", "u ./part |");
  WriteFile("data/text", "u a");
  WriteFile("plain/u.txt", "a");
  WriteFile("proto", "<LinearTransform> <OutputDim> auto <ReadMatrix> ./part|");
  WriteFile("conf", "--words=./part |");
  ShellOutput("chmod +x part; cp u.wav plain");
  const auto [program, arguments] = GENERATE(table<std::string, std::string>({
      {"nnet-transcribe", "model data"},
      {"nnet-transcribe", "'cat model |' 'scp:cat data/wav.scp |'"},
      {"nnet-transcribe", "--config=conf model u.wav"},
      {"nnet-align", "model data"},
      {"nnet-train", "model data exp"},
      {"nnet-train", "proto plain exp"},
  }));
  CAPTURE(program, arguments);
  const Outcome refused = Shell(fmt::format("{} {}", program, arguments));
  CHECK(refused.status == 255);
  CHECK(Mentions(refused.err, {"the command './part'", "--allow-pipes=true"}));
  CHECK_FALSE(std::filesystem::exists("ran"));
  Shell(fmt::format("{} --allow-pipes=true {}", program, arguments));
  CHECK(std::filesystem::exists("ran"));
}

TEST_CASE("a manifest's cell is a file, whatever it looks like", "[app]") {
  const Scratch scratch;
  std::filesystem::copy(TestsFolder() / "support/pitches.nnet", "model");
  WriteFile("d/x;touch ran |[0:1]", WavBytes(std::vector<float>(800), 8000));
  WriteFile("d/metadata.csv", "file_name,text\nx;touch ran |[0:1],a\n");
  CHECK(Shell("nnet-transcribe --allow-pipes=true model d").status == 0);
  CHECK_FALSE(std::filesystem::exists("ran"));
}

TEST_CASE("no output replaces an input of another kind", "[app]") {
  const Scratch scratch;
  const auto [bytes, script] = GENERATE(table<std::string, std::string>({
      {"u a\n", "nnet-score --report=link in in"},
      {"<Tanh> <InputDim> 1\n", "nnet-initialize in ./in"},
      {"<Tanh> 1 1\n", "echo 'u [ 1 ]' | nnet-forward in ark:- ark:link"},
      {"u m\n", "echo '[ 1 ]' >m; nnet-forward /dev/null scp:in ark:in"},
      {"u [ 1 ]\n", "feat-to-post ark:in ark:in"},
      {"[ 1 ]\n", "transf-to-nnet in in"},
  }));
  CAPTURE(script);
  WriteFile("in", bytes);
  CHECK(Mentions(Shell("ln -s in link; " + script).err, {"would replace the input"}));
  CHECK(ReadFile("in") == bytes);
}

TEST_CASE("an option after the file names is refused before any work", "[app]") {
  const Scratch scratch;
  WriteFile("--text", "u a\n");
  const Outcome late = Shell("nnet-train proto data exp --epochs=1");
  CHECK(Mentions(late.err, {"'--epochs=1'", "all options first"}));
  CHECK_FALSE(std::filesystem::exists("exp"));
  CHECK(Shell("nnet-score -- --text --text").status == 0);
}

}  // namespace
}  // namespace linnet::test
