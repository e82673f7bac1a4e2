// A model as a short text, with its tensors in a safetensors file beside it.
#include <boost/algorithm/string/replace.hpp>

#include "linnet/api/recognizer.h"
#include "linnet/interop/safetensors.h"
#include "linnet/model/full/model-writer.h"
#include "support/networks.h"
#include "support/pitch-transducer.h"
#include "support/scratch.h"
#include "support/small-decoder.h"

namespace linnet::test {
namespace {

std::string BinaryOf(const Model& model) {
  Output output;
  model.Write(output, /*binary=*/true);
  return output.Text();
}

/// Writes model.txt and model.safetensors.
Model WriteSmallPair() {
  Model model{CpuFloat().Init(R"(<AffineTransform> <InputDim> 3 <OutputDim> 4 <Name> first
      <Keep> <As> x
      <AffineTransform> <OutputDim> 4 <LearnRateCoef> 0.123456789
      <Tanh>
      <Add> <From> x
      <AffineTransform> <OutputDim> 2)")};
  WriteTextAndWeights(model, "model.txt");
  return model;
}

/// Of model.txt, with one piece changed.
Model ReadRetyped(const std::string& old_piece, const std::string& new_piece) {
  const std::string text = ReadFile("model.txt");
  REQUIRE(Mentions(text, {old_piece}));
  WriteFile("edited.txt", boost::replace_first_copy(text, old_piece, new_piece));
  return Model::Read("edited.txt", Device::Cpu());
}

TEST_CASE("text and weights join to the same bits, for every component", "[model]") {
  const Blueprint blueprint = GENERATE(from_range(Blueprints()));
  CAPTURE(blueprint);
  const Model model{blueprint.Build(CpuFloat())};
  const Scratch scratch;
  WriteTextAndWeights(model, "my model.txt");
  CHECK(BinaryOf(Model::Read("./my model.txt")) == BinaryOf(model));
}

TEST_CASE("text and weights keep every block of the stored models", "[model]") {
  const std::string name = GENERATE("0.3-decoder/model.nnet", "0.3-hybrid/model.nnet",
                                    "0.3-transducer/nemotron.nnet", "0.3-separate/model.txt");
  const Model model = Model::Read((TestsFolder() / "stored" / name).native());
  const Scratch scratch;
  WriteTextAndWeights(model, "model.txt");
  CHECK(BinaryOf(Model::Read("model.txt")) == BinaryOf(model));
  CHECK(!Safetensors::Read("model.safetensors").tensors.empty());
}

TEST_CASE("a stored text and its weights join to their stored file", "[model]") {
  const std::filesystem::path folder = TestsFolder() / "stored/0.3-separate";
  Output joined;
  WriteInStoredPrecisions(Model::Read((folder / "model.txt").native()), joined);
  CHECK(joined.Text() == ReadFile(folder / "joined.nnet"));
}

TEST_CASE("parting and joining keep a file's precision", "[model]") {
  const Scratch scratch;
  const std::string precision = GENERATE("int8", "fp16");
  WriteFile("proto", R"(<Tanh> <InputDim> 64
      <LayerNorm>
      <Convolution> <KernelSize> 3 <Channels> 128
      <AffineTransform> <OutputDim> 100)");
  ShellOutput(fmt::format(R"(nnet-initialize proto floats.nnet
      nnet-copy --precision={0} floats.nnet small.nnet
      nnet-copy --weights=separate small.nnet parted.txt
      nnet-copy parted.txt - | cmp - small.nnet
      nnet-copy --weights=separate --precision={0} floats.nnet direct.txt
      nnet-copy direct.txt - | cmp - small.nnet)",
                          precision));
  CHECK(ReadFile("parted.safetensors").size() < ReadFile("floats.nnet").size() * 6 / 10);
  const Plain in = RandomPlain(9, 64, 1);
  CHECK(Plain(Model::ReadForInference("parted.txt", Device::Cpu()).nnet.Forward(in.View())) ==
        Plain(Model::ReadForInference("small.nnet", Device::Cpu()).nnet.Forward(in.View())));
}

TEST_CASE("the text has a numbered line for each component, and no tokens", "[model]") {
  const Scratch scratch;
  WriteSmallPair();
  CHECK(Mentions(ReadFile("model.txt"),
                 {"\n<AffineTransform> 4 3 <Name> first <LearnRateCoef> 1 <BiasLearnRateCoef> 1 "
                  "<MaxNorm> 0 @1.linearity @1.bias # 1\n",
                  "\n  <Tanh> 4 4 # 4\n"}));
  WriteTextAndWeights(SmallDecoder::Make(CpuFloat()), "decoder.txt");
  CHECK(Mentions(ReadFile("decoder.txt"), {"@8.table # 8\n", "<Tokens> @tokens </Tokens>"}));
}

TEST_CASE("lines can be deleted, repeated and added", "[model]") {
  const Scratch scratch;
  const Plain in = RandomPlain(5, 3, 1);
  const Plain before = WriteSmallPair().nnet.Forward(in.View());
  const auto output = [&](const Model& model) { return Plain(model.nnet.Forward(in.View())); };

  CHECK(output(ReadRetyped("model.safetensors", "model.safetensors  # Its weights.")) == before);
  CHECK(ReadRetyped("  <Tanh> 4 4 # 4\n", "").NumComponents() == 5);
  Model repeated = ReadRetyped("# 4\n", "\r\n<AffineTransform> 4 4 @3.linearity @3.bias\r\n");
  CHECK(Plain(repeated.GetComponent(4).Parameters()[0].parameter->Value()) ==
        Plain(repeated.GetComponent(2).Parameters()[0].parameter->Value()));

  const std::string adapter = R"(
      <Keep> <As> a
      <AffineTransform> <OutputDim> 7  # Its weights are random.
      <Gelu>
      <AffineTransform> <OutputDim> 4 <Init> zero
      <Add> <From> a
      )";
  CHECK(output(ReadRetyped("# 4", adapter)) == before);
  const std::string drawn = "\n<AffineTransform>\n";
  CHECK(output(ReadRetyped("# 4", drawn)) != before);
  CHECK(output(ReadRetyped("# 4", drawn)) == output(ReadRetyped("# 4", drawn)));
}

TEST_CASE("a wrong reference gets its line and both shapes", "[model]") {
  const Scratch scratch;
  WriteSmallPair();
  CHECK_REFUSES(ReadRetyped("@3.linearity", "@1.linearity"), "edited.txt:6", "4 x 3", "4 x 4");
  CHECK_REFUSES(ReadRetyped("@3.bias", "@3.linearity"), "edited.txt:6", "4 x 4", "4 values");
  CHECK_REFUSES(ReadRetyped("@3.linearity", "@gone"), "edited.txt:6", "no such", "'gone'", "4 x 4");
  CHECK_REFUSES(ReadRetyped("@3.linearity @3.bias", ""), "<OutputDim>");
  CHECK_REFUSES(ReadRetyped("# 4", "\n<Tanh> <Size> 3"), "edited.txt:8", "'<Size>'");
  WriteFile("alone.txt", "<Nnet> <Rescale> 2 2 @1.scale </Nnet>");
  CHECK_REFUSES(Model::Read("alone.txt"), "'@1.scale'", "<WeightsFile>");

  const std::string weights = ReadFile("model.safetensors");
  for (size_t size = 0; size < weights.size(); size += 7) {
    WriteFile("model.safetensors", weights.substr(0, size));
    CHECK_REFUSES(Model::Read("model.txt"), "model.txt:", "model.safetensors");
  }
}

TEST_CASE("a text opens no file but its weights", "[model]") {
  const Scratch scratch;
  WriteSmallPair();
  for (const char* name : {"../model.safetensors", "/model.safetensors", "true |", "model.txt"})
    CHECK_REFUSES(ReadRetyped("model.safetensors", name), "edited.txt:1", "in the same folder");
  CHECK_REFUSES(ReadRetyped("model.safetensors", "other.safetensors"), "cannot open");
  WriteFile("matrix", "[ 1 0 0 0 ; 0 1 0 0 ; 0 0 1 0 ; 0 0 0 1 ]");
  for (const char* line :
       {"\n<LinearTransform> <ReadMatrix> matrix",
        "\n<ParallelComponent> <NestedNnetFilename> model.txt </NestedNnetFilename>",
        "\n<ParallelComponent> <NestedNnetProto> proto </NestedNnetProto>"})
    CHECK_REFUSES(ReadRetyped("# 4", line), "only in a prototype file");
  CHECK(Mentions(Shell("cat model.txt | nnet-info -").err, {"by its file's name"}));
}

TEST_CASE("no other model's weights are replaced, or taken for a text's own", "[model]") {
  const Scratch scratch;
  const Model model = WriteSmallPair();
  CHECK_REFUSES(WriteTextAndWeights(model, "model.v2"), "holds the weights of 'model.txt'");
  for (const char* name : {"-", "| cat", "model.safetensors", "/dev/stdout"})
    CHECK_REFUSES(WriteTextAndWeights(model, name), "such as model.txt");
  Safetensors().Write("published.safetensors");
  CHECK_REFUSES(WriteTextAndWeights(model, "published.txt"), "is there already");
  for (const std::string program :
       {"nnet-export model.txt model.safetensors", "nnet-copy model.txt model.safetensors",
        "nnet-info --report=model.safetensors model.txt"})
    CHECK(Mentions(Shell(program).err, {"would replace"}));

  ShellOutput("cp model.txt old.txt; nnet-copy --delete=1 model.txt model.txt");
  CHECK(Model::Read("model.txt").NumComponents() == 5);
  CHECK_REFUSES(Model::Read("old.txt"), "old.txt:2", "for another text");
}

TEST_CASE("a recogniser takes a text and its weights from memory", "[model]") {
  const Scratch scratch;
  WriteFile("whole.txt", std::string(kPitchTransducer));
  WriteTextAndWeights(Model::Read("whole.txt"), "model.txt");
  RecognizerOptions options;
  CHECK_REFUSES(Recognizer::FromMemory(ReadFile("model.txt"), options), "model.safetensors");
  options.files["weights"] = ReadFile("model.safetensors");
  CHECK(Recognizer::FromMemory(ReadFile("model.txt"), options).SampleRate() == 8000);
}

}  // namespace
}  // namespace linnet::test
