#include <regex>

#include "linnet/model/info.h"
#include "support/scratch.h"
#include "support/testing.h"

namespace linnet::test {
namespace {

constexpr const char* kModel =
    "<Nnet> \n"
    "<AffineTransform> 2 3 \n"
    "<LearnRateCoef> 1 <BiasLearnRateCoef> 0.5 <MaxNorm> 0 \n"
    " [\n"
    "  1 2 3 \n"
    "  4 5 6.5 ]\n"
    " [ 7 8 ]\n"
    "<!EndOfComponent> \n"
    "<Sigmoid> 2 2 \n"
    "<!EndOfComponent> \n"
    "</Nnet> \n";

std::string Edited(const std::string& pattern, const std::string& replacement,
                   const std::string& text = kModel) {
  return std::regex_replace(text, std::regex(pattern), replacement);
}

std::string Text(const Model& model) {
  model.Write("out", /*binary=*/false);
  return ReadFile("out");
}

std::string Copied(const std::string& text) {
  WriteFile("m.nnet", text);
  return Text(Model::Read("m.nnet"));
}

Model Drawn(const std::string& prototype, uint64_t seed = 1) {
  WriteFile("n.proto", prototype);
  return Model::Init("n.proto", seed);
}

TEST_CASE("a model edited by hand reads as the clean one", "[nnet]") {
  const Scratch scratch;
  const std::string edited = GENERATE(
      std::string(kModel), Edited("\n", "\r\n"), Edited("\n", "# note\r"),
      "\xef\xbb\xbf" + std::string(kModel), Edited(" ", "\t"), Edited("\n", "# note <Tanh> [\n\n"),
      Edited(R"(\[\s+)", "[", Edited(R"(\s+\])", "]")), Edited("3 \n  4", "3; 4"),
      Edited("Sigmoid", "SIGMOID", Edited("MaxNorm", "maxnorm")),
      Edited("(<Learn.*) (<MaxNorm> 0)", "$2$1"), Edited("</?Nnet>|<!End.*", ""),
      Edited("<LearnRateCoef> 1", ""), Edited("\\s+$", ""));
  CAPTURE(edited);
  CHECK(Copied(edited) == kModel);
}

TEST_CASE("a mistake in a model is placed and explained", "[nnet]") {
  const Scratch scratch;
  CHECK_REFUSES(Copied(Edited("Sigmoid", "Sigmiod")), "m.nnet:9:", "'<Sigmiod>'",
                "Did you mean <Sigmoid>?");
  CHECK_REFUSES(Copied(Edited("MaxNorm", "MaxNrom")), "m.nnet:3: component 1 <AffineTransform>",
                "Did you mean <MaxNorm>?");
  CHECK_REFUSES(Copied(Edited("> 2 2", "> 9 9")), "m.nnet:9:", "9 inputs", "2 outputs");
  CHECK_REFUSES(Copied(Edited("> 2 2", "> 3 2")), "m.nnet:9:", "3 outputs, expected 2");
  CHECK_REFUSES(Copied(Edited("> 2 3", "> 3 2")), "m.nnet:4:", "2 x 3", "3 x 2",
                "output dimension first");
  CHECK_REFUSES(Copied(Edited("> 2 3", "> 2000000000 3")), "m.nnet:2:", "2000000000");
  CHECK_REFUSES(Copied(Edited("7 8", "7")), "m.nnet:7:", "'bias'", "1 values", "2");
  CHECK_REFUSES(Copied(Edited("6.5", "nan")), "m.nnet:6:", "finite");
  CHECK_REFUSES(Copied(Edited("6.5", "6,5")), "m.nnet:6:", "'6,5'");
  CHECK_REFUSES(Copied(Edited("</Nnet>", "")), "ends early", "</Nnet>");
  CHECK_REFUSES(Copied(std::string(kModel) + kModel), "m.nnet:12:", "nnet-concat");
  CHECK_REFUSES(Copied(std::string("\xff\xfe<\0N\0", 6)), "m.nnet:1:", "expected UTF-8 text");
  CHECK_REFUSES(Copied("<Dropout> <InputDim> 2"), "nnet-initialize");
  CHECK_REFUSES(Copied(""), "m.nnet is empty");
  CHECK_REFUSES(Copied("<LstmProjected> 1 1 [ 1 ]"), "<CellDim> is missing");
  CHECK_REFUSES(Copied("<MaxPoolingComponent> 2 8 <PoolSize> 3 <PoolStep> 2 <PoolStride> 2"),
                "do not end");
  CHECK_REFUSES(Copied("<Rnn> 1 1 <Nonlinearity> gelu"), "'gelu'", "tanh or relu");
  CHECK_REFUSES(
      Copied(Edited("x", "<SentenceAveragingComponent> 4 2 <Nnet> ", std::string(1000, 'x'))),
      "nested more than 32");
}

TEST_CASE("a model is read from a pipe, and at an offset with more after it", "[nnet]") {
  const WithPipes pipes;
  const Scratch scratch;
  WriteFile("joined", "12345" + std::string(kModel) + "more");
  CHECK(Text(Model::Read("joined:5")) == kModel);
  CHECK(Text(Model::Read("cat out |")) == kModel);
  CHECK_REFUSES(Model::Read("cat out; exit 7 |"), "exit status 7");
}

TEST_CASE("a prototype takes its missing sizes from its neighbours and blocks", "[nnet]") {
  const Scratch scratch;
  const Model model = Drawn(
      "\xef\xbb\xbf<NnetProto>\r\n# a comment\r\n<Frontend> <NumMelBins> 5\n <StackFrames> 2 "
      "</Frontend>\n"
      "<Gru> <OutputDim> 6<Bidirectional> T # another\r\n<Dropout>\n\n<AffineTransform> "
      "<OutputDim> auto\n"
      "<Symbols> 3 <blk> # ř </Symbols>");
  CHECK(Mentions(Info(model),
                 {"<Gru>, input-dim 10, output-dim 6,", "<Dropout>, input-dim 6, output-dim 6,",
                  "<AffineTransform>, input-dim 6, output-dim 3,"}));
  CHECK(CountParameters(model.nnet) == 2 * 9 * (10 + 3 + 2) + 3 * 7);
  model.Write("binary", /*binary=*/true);
  const std::string text = Text(Model::Read("binary"));
  CHECK(
      text.ends_with("</Nnet> \n<Frontend> <Type> fbank <SampleFrequency> 16000 <NumMelBins> 5 "
                     "<StackFrames> 2 </Frontend> \n"
                     "<Symbols> 3 <blk> # ř </Symbols> \n"));
  CHECK(Copied(text) == text);
}

TEST_CASE("a prototype's values follow its seed and its spreads", "[nnet]") {
  const Scratch scratch;
  const std::string line =
      "<AffineTransform> <InputDim> 3 <OutputDim> 9000 <ParamStddev> 0.5 <BiasMean> 1 <BiasRange> "
      "4";
  Model model = Drawn(line);
  CHECK(Text(model) == Text(Drawn(line)));
  CHECK(Text(model) != Text(Drawn(line, 2)));
  const Plain weights = model.nnet.Parameters()[0].parameter->Value();
  CHECK(std::abs(Dot(weights, weights) / 27000 - 0.25) < 0.01);
  const auto [least, most] =
      std::ranges::minmax(Plain(model.nnet.Parameters()[1].parameter->Value()).values);
  CHECK(Distance({{least, most}}, {{-1, 3}}) < 0.01);
}

TEST_CASE("a mistake in a prototype or a block is placed and explained", "[nnet]") {
  const Scratch scratch;
  CHECK_REFUSES(Drawn("\n<AffineTransform> <InputDim> 2 <ParamSdev> 1"),
                "n.proto:2:", "Did you mean <ParamStddev>?");
  CHECK_REFUSES(Drawn("<Tanh>"), "n.proto:1:", "<InputDim> is missing");
  CHECK_REFUSES(Drawn("<Tanh> <InputDim> 2\n<Tanh> <InputDim> 3"), "n.proto:2:", "3 inputs",
                "2 outputs");
  CHECK_REFUSES(Drawn("<LinearTransform> <InputDim> 2 <OutputDim> auto"), "<Symbols>");
  CHECK_REFUSES(Drawn("<Splice> <InputDim> 1 <BuildVector> 3:1 </BuildVector>"), "'3:1'");
  CHECK_REFUSES(Drawn("<SentenceAveragingComponent> <InputDim> 2 <NestedNnetProto> n.proto"),
                "nested more than 32");
  CHECK_REFUSES(Drawn("<Frontend> <NumMelBin> 5 </Frontend>"),
                "n.proto:1:", "Did you mean <NumMelBins>?");
  CHECK_REFUSES(Drawn("<Symbols> 3 a b </Symbols>"), "2 symbols", "3");
  CHECK_REFUSES(Drawn("<Symbols> 2 a a </Symbols>"), "'a' comes twice");
}

TEST_CASE("symbols spell transcripts as characters or as words", "[nnet]") {
  const Symbols characters = Symbols::Collect({"ab  č", "b"}, true);
  CHECK(characters.Size() == 5);
  CHECK(characters.Encode(" č\tba ") == std::vector{4, 1, 3, 2});
  CHECK(characters.Decode({1, 4, 1, 1, 3, 2, 1}) == "č ba");
  CHECK_REFUSES(characters.Encode("abc"), "'c'");
  const Symbols words = Symbols::Collect({"two one"}, false);
  CHECK(words.Decode(words.Encode("one two two")) == "one two two");
  CHECK_REFUSES(words.Encode("<blk>"), "reserved");
}

}  // namespace
}  // namespace linnet::test
