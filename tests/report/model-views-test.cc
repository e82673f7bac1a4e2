// nnet-info's summary and page, and the steps that make them.
#include "linnet/report/branch-lanes.h"
#include "linnet/report/charts.h"
#include "linnet/report/model-page.h"
#include "linnet/report/model-summary.h"
#include "linnet/report/repeats.h"
#include "linnet/report/weight-statistics.h"
#include "support/networks.h"
#include "support/scratch.h"
#include "support/small-decoder.h"

namespace linnet::test {
namespace {

/// It has 4 inputs, and 1 + 3 * 5 + 1 components.
constexpr std::string_view kResidualPrototype = R"(
  <AffineTransform> <InputDim> 4 <OutputDim> 8
  <Repeat> 3
    <Keep> <As> x
    <AffineTransform> <OutputDim> 16
    <Gelu>
    <AffineTransform> <OutputDim> 8
    <Add> <From> x <Scale> 0.5
  </Repeat>
  <LinearTransform> <OutputDim> 2)";

Model ModelOfPrototype(std::string_view prototype) {
  return {CpuFloat().Init(std::string(prototype))};
}

std::vector<LayerBlock> BlocksOfPrototype(std::string_view prototype) {
  const Model model = ModelOfPrototype(prototype);
  return FindRepeats(OutlineNetworks(model)[0]);
}

int CountOccurrences(const std::string& text, std::string_view piece) {
  int count = 0;
  for (size_t at = text.find(piece); at != std::string::npos; at = text.find(piece, at + 1))
    ++count;
  return count;
}

TEST_CASE("a summary shows a repeated block once, with its numbers and sizes", "[report]") {
  // A block has 8 * 16 + 16 and 16 * 8 + 8 parameters.
  CHECK(ModelSummary(ModelOfPrototype(kResidualPrototype)) ==
        R"(model: 17 components, 896 parameters
input: features, 4 values a frame
output: 2 values a frame

number     in   out parameters  precision  components
1           4     8         40  fp32       <AffineTransform>
2-16        8     8        840             3 blocks of 5 components, each like the first:
2-4         8    16        144  fp32       | <Keep> x <AffineTransform> <Gelu>
5-6        16     8        136  fp32       | <AffineTransform> <Add> x Scale=0.5
17          8     2         16  fp32       <LinearTransform>
)");
}

TEST_CASE("a block starts at its weights, though the pattern starts earlier", "[report]") {
  const std::vector<LayerBlock> expected = {{0, 2}, {2, 2, 4}, {10, 1}};
  CHECK(BlocksOfPrototype("<AffineTransform> <InputDim> 3 <OutputDim> 5\n<Sigmoid>\n"
                          "<Repeat> 4\n<AffineTransform>\n<Sigmoid>\n</Repeat>\n"
                          "<AffineTransform> <OutputDim> 2") == expected);
}

TEST_CASE("blocks fold by where their branches start, and not by their values' names", "[report]") {
  const auto blocks = [](std::string_view second_source) {
    return BlocksOfPrototype(
        fmt::format("<Keep> <InputDim> 3 <As> a\n<Tanh>\n<Keep> <As> b\n<Sigmoid>\n<Add> <From> a\n"
                    "<Keep> <As> c\n<Tanh>\n<Keep> <As> d\n<Sigmoid>\n<Add> <From> {}",
                    second_source));
  };
  const std::vector<LayerBlock> folded = {{0, 5, 2}};
  const std::vector<LayerBlock> whole = {{0, 10}};
  CHECK(blocks("c") == folded);
  CHECK(blocks("a") == folded);
  CHECK(blocks("d") == whole);
}

TEST_CASE("a summary does not hide what differs from block to block", "[report]") {
  std::string prototype = "<Tanh> <InputDim> 3\n";
  for (const int dilation : {1, 2, 4})
    prototype += fmt::format("<Convolution> <KernelSize> 2 <Dilation> {}\n<Gelu>\n", dilation);
  // Its weights have another shape.
  prototype += "<Convolution> <KernelSize> 3\n<Gelu>\n";
  CHECK(Mentions(Words(ModelSummary(ModelOfPrototype(prototype))),
                 {"2-7 3 3 63 3 blocks of 2", "| <Convolution> KernelSize=2 Dilation=1/2/4 <Gelu>",
                  "8-9 3 3 30 fp32 <Convolution> KernelSize=3 <Gelu>"}));
}

TEST_CASE("a decoder's numbers go on from the encoder's, and a detector has none", "[report]") {
  Model model = SmallDecoder::Make(CpuFloat());
  model.detector = std::make_shared<Model>(ModelOfPrototype("<Sigmoid> <InputDim> 1"));
  const std::vector<NetworkOutline> networks = OutlineNetworks(model);
  REQUIRE(networks.size() == 3);
  CHECK(networks[1].layers.front().number == 8);
  CHECK(networks[1].layers.back().number == 18);
  CHECK(networks[2].layers.front().number == 0);
  CHECK(Mentions(Words(ModelSummary(model)),
                 {"model: 18 components", "decoder: 11 components", "<CrossAttention> encoder",
                  "detector: 1 component, 0 parameters 1 1 <Sigmoid>"}));
}

TEST_CASE("a transducer's predictor is numbered before its joiner", "[report]") {
  Model model = ModelOfPrototype("<Tanh> <InputDim> 3");
  model.transducer = {
      .predictor = CpuFloat().Init("<Embedding> <InputDim> 1 <OutputDim> 3 <Size> 5"),
      .joiner = CpuFloat().Init("<LinearTransform> <InputDim> 3 <OutputDim> 5")};
  CHECK(Mentions(Words(ModelSummary(model)),
                 {"model: 3 components, 30 parameters", "2 1 3 15 fp32 <Embedding>",
                  "3 3 5 15 fp32 <LinearTransform>"}));
}

TEST_CASE("any network's blocks hold each layer once, and its page draws each", "[report]") {
  for (const Blueprint& blueprint : Blueprints()) {
    CAPTURE(blueprint);
    const Model model{blueprint.Build(CpuFloat())};
    int next = 0;
    for (const LayerBlock& block : FindRepeats(OutlineNetworks(model)[0])) {
      CHECK(block.first == next);
      next += block.size * block.times;
    }
    CHECK(next == model.nnet.NumComponents());
    CHECK(Mentions(ModelSummary(model), {model.nnet.GetComponent(next - 1).Marker()}));
    CHECK(CountOccurrences(ModelPage("", model), R"( id="c)") == next);
  }
}

TEST_CASE("a branch within another takes the nearer lane, and a free lane is used again",
          "[report]") {
  const Model model = ModelOfPrototype(
      "<Keep> <InputDim> 3 <As> outer\n<Keep> <As> inner\n<Add> <From> inner\n"
      "<Add> <From> outer\n<Keep> <As> unused\n<Add> <From> outer\n"
      "<Keep> <As> inner\n<Tanh>\n<Add> <From> inner");
  const std::vector<BranchLane> expected = {{1, 2, 0}, {6, 8, 0}, {0, 5, 1}};
  CHECK(BranchesInLanes(OutlineNetworks(model)[0]) == expected);
}

TEST_CASE("statistics have the values' moments, and count each once", "[report]") {
  const Plain values = {{0, 0, 8}, {8, 24, 32}};
  const WeightStatistics spread = WeightStatistics::Of(CpuFloat().Make(values));
  CHECK(spread.least == 0);
  CHECK(spread.most == 32);
  CHECK(spread.mean == 12);
  CHECK(spread.deviation == 12);  // The squares are 144, 144, 16, 16, 144 and 400.
  std::array<int64_t, WeightStatistics::kBins> expected = {};
  expected[0] = expected[8] = 2;
  expected[24] = expected[31] = 1;
  CHECK(spread.counts == expected);

  const WeightStatistics constant = WeightStatistics::Of(Plain({{3, 3}}).View());
  CHECK((constant.mean == 3 && constant.deviation == 0 && constant.counts[16] == 2));
}

TEST_CASE("a histogram's bars go by the square root, and a rare value shows", "[report]") {
  const std::vector<int64_t> counts = {40000, 10000, 0, 1};
  CHECK(Mentions(Histogram(counts), {R"(d="M0 22V0h1V11h1V22h1V21h1V22z")"}));
}

TEST_CASE("counts are short, and never round to a thousand", "[report]") {
  CHECK(ShortCount(999) == "999");
  CHECK(ShortCount(1536) == "1.54 k");
  CHECK(ShortCount(999'600) == "1 M");
  CHECK(ShortCount(608'000'000) == "608 M");
}

TEST_CASE("a page has the weights of every block, and opens only the first", "[report]") {
  const std::string page = ModelPage("", ModelOfPrototype(kResidualPrototype));
  CHECK(CountOccurrences(page, "<svg") == 2 + 3 * 4 + 1);
  CHECK(CountOccurrences(page, "<details") == 3);
  CHECK(CountOccurrences(page, "<details open") == 1);
  CHECK(Mentions(page, {"Block 3 of 3: 12 to 16", "16 × 8"}));
}

TEST_CASE("nnet-info's page keeps users' text as text", "[report]") {
  const Scratch scratch;
  WriteFile("<u>.nnet", R"(<Nnet> <Keep> 2 2 <As> a&"b <AddShift> 2 2 [ -1 3 ] </Nnet>
                          <Symbols> 2 <script>x</script> <img </Symbols>)");
  CHECK(ShellOutput("nnet-info --report=page.html '<u>.nnet'").empty());
  const std::string page = ReadFile("page.html");
  CHECK(Mentions(page, {"&lt;u&gt;.nnet", "a&amp;&quot;b", "&lt;script&gt;x", "&lt;img",
                        "<span>1</span><span>2</span><span>-1</span><span>3</span>"}));
  for (const std::string_view tag : {"<u>", "<script", "<img"}) CHECK_FALSE(Mentions(page, {tag}));
}

TEST_CASE("nnet-info's summary gives the stored precision, and its page spares the model",
          "[report]") {
  const Scratch scratch;
  WriteFile("proto", "<LayerNorm> <InputDim> 128\n<AffineTransform>\n");
  ShellOutput("nnet-initialize proto model && nnet-copy --precision=int8 model small");
  CHECK(Mentions(Words(ShellOutput("nnet-info --summary --report=page.html small")),
                 {"256 fp32 <LayerNorm>", "16.5 k int8 <AffineTransform>"}));
  CHECK(Mentions(ReadFile("page.html"), {"128 × 128</span><span>int8"}));
  CHECK(Mentions(Shell("nnet-info --report=./model model").err, {"would replace the input"}));
  CHECK(ShellOutput("nnet-info --summary --report=page.html /dev/null") ==
        "model: 0 components, 0 parameters\n");
}

}  // namespace
}  // namespace linnet::test
