// Choosing components, and inserting, replacing and deleting them.
#include "linnet/model/full/splicing.h"

#include "linnet/base/text.h"
#include "linnet/interop/component-names.h"
#include "support/scratch.h"
#include "support/small-decoder.h"

namespace linnet::test {
namespace {

Model TwoBlocks() {
  Model model{CpuFloat().Init(R"(<AffineTransform> <InputDim> 3 <OutputDim> 4 <Name> input
      <Keep> <As> x
      <AffineTransform> <Name> layers.0.fc
      <Tanh>
      <Add> <From> x
      <Keep> <As> x
      <AffineTransform> <Name> layers.1.fc
      <Tanh>
      <Add> <From> x
      <Softmax>)")};
  NameTheRest(model.nnet);
  return model;
}

Model Spliced(Model model, const std::string& list, Placing placing,
              const std::string& lines = "") {
  Splice(model, SelectRuns(model, list), placing,
         lines.empty() ? NewComponents() : NewComponents(lines, /*seed=*/1));
  return model;
}

std::string NamesIn(const Model& model) {
  std::vector<std::string> names(model.NumComponents());
  for (int index = 0; std::string & name : names) name = model.GetComponent(index++).Name();
  return Join(names, " ");
}

TEST_CASE("lists choose components by numbers, ranges and patterns", "[model]") {
  using Runs = std::vector<ComponentRun>;
  const Model model = TwoBlocks();
  CHECK(SelectRuns(model, "1-4,6") == Runs{{0, 4}, {5, 1}});
  CHECK(SelectRuns(model, "1:4") == Runs{{0, 1}, {3, 1}});
  CHECK(SelectRuns(model, "layers") == Runs{{1, 9}});
  CHECK(SelectRuns(model, "layers.*") == Runs{{1, 4}, {5, 5}});
  CHECK(SelectRuns(model, "*.fc") == Runs{{2, 1}, {6, 1}});
  CHECK(SelectRuns(model, "!layers.0") == Runs{{0, 1}, {5, 5}});
  CHECK(SelectRuns(model, "1-5,!*.tanh") == Runs{{0, 3}, {4, 1}});
  CHECK(SelectRuns(model, "").empty());
  for (const char* list : {"0", "11", "4-2", "-3", "3-", "1-2-3", "99999999999"})
    CHECK_REFUSES(SelectRuns(model, list), "within 1-10");
  CHECK_REFUSES(SelectRuns(model, "layer.0"), "'layer.0'", "layers.0?");

  const Model whisper = SmallDecoder::Make(CpuFloat());
  CHECK(SelectRuns(whisper, "decoder") == Runs{{7, 11}});
  CHECK(SelectRuns(whisper, "7-8") == Runs{{6, 1}, {7, 1}});
  CHECK_REFUSES(SelectRuns(whisper, "fc"), "no names");
}

TEST_CASE("components are deleted and replaced inside a block", "[model]") {
  CHECK(NamesIn(Spliced(TwoBlocks(), "layers.0,8", Placing::kInstead)) ==
        "input layers.1.keep layers.1.fc layers.1.add layers.1.softmax");
  const Model replaced = Spliced(TwoBlocks(), "*.tanh", Placing::kInstead, "<Gelu>; <Sigmoid>");
  CHECK(replaced.NumComponents() == 12);
  CHECK(replaced.GetComponent(9).Marker() == "<Sigmoid>");
  CHECK(NamesIn(Spliced(TwoBlocks(), "*.tanh", Placing::kInstead, "<Gelu>")) ==
        NamesIn(TwoBlocks()));
  CHECK_REFUSES(Spliced(TwoBlocks(), "*", Placing::kInstead), "no components");
  CHECK(Spliced(TwoBlocks(), "1", Placing::kBefore, "<Tanh>").nnet.InputDim() == 3);
  CHECK(Spliced(TwoBlocks(), "6", Placing::kInstead, "<Keep> <As> x").NumComponents() == 10);
}

TEST_CASE("no edit gives a component another value than it joined", "[model]") {
  CHECK_REFUSES(Spliced(TwoBlocks(), "6", Placing::kInstead), "component 9", "'x'", "component 6");
  CHECK_REFUSES(Spliced(TwoBlocks(), "3", Placing::kAfter, "<Keep> <As> x"), "component 5", "hide");
  CHECK_REFUSES(Spliced(TwoBlocks(), "3", Placing::kAfter, "<AffineTransform> <OutputDim> 5"),
                "component 4", "found 4 inputs", "5 outputs");
  CHECK_REFUSES(Spliced(SmallDecoder::Make(CpuFloat()), "8", Placing::kInstead), "<Embedding>");
}

TEST_CASE("a layer that starts as the identity changes nothing", "[model]") {
  const std::string line = GENERATE(
      "<AffineTransform>", "<LinearTransform>", "<TimeConvolution> <KernelSize> 4 <Dilation> 1",
      "<TimeConvolution> <KernelSize> 3 <Dilation> 2 <Causal> T <Groups> 3",
      "<Convolution> <KernelSize> 3 <PadLeft> 1 <PadRight> 1 <Groups> 12",
      "<Convolution> <KernelSize> 2 <PadRight> 1 <Bands> 3 <BandKernelSize> 3 <PadLow> 1 "
      "<PadHigh> 1");
  CAPTURE(line);
  const Plain in = RandomPlain(7, 12, 1);
  CHECK(Plain(CpuFloat().Init(line + " <InputDim> 12 <Init> identity").Forward(in.View())) == in);
  CHECK(Plain(CpuFloat().Init(line + " <InputDim> 12 <Init> zero").Forward(in.View())) ==
        Plain(7, 12));
}

TEST_CASE("a layer that cannot be the identity says so", "[model]") {
  for (const std::string line :
       {"<AffineTransform> <OutputDim> 5", "<Convolution> <KernelSize> 3",
        "<Convolution> <Stride> 2", "<TimeConvolution> <KernelSize> 2 <Dilation> 2"})
    CHECK_REFUSES(CpuFloat().Init(line + " <InputDim> 4 <Init> identity"), "identity needs");
  CHECK_REFUSES(CpuFloat().Init("<AffineTransform> <InputDim> 4 <Init> one"), "'one'", "zero");
  for (const std::string name : {"12", "1-3", "a,b", "a*"})
    CHECK_REFUSES(CpuFloat().Init("<Tanh> <InputDim> 4 <Name> " + name), "expected a word");
}

TEST_CASE("the programs edit by names and ranges", "[model]") {
  const Scratch scratch;
  TwoBlocks().Write("in.nnet", /*binary=*/true);
  WriteFile("adapter.proto", R"(<Keep> <As> a <Name> adapter.keep
      <AffineTransform> <OutputDim> 2 <Name> adapter.down
      <AffineTransform> <OutputDim> 4 <Init> zero <Name> adapter.up
      <Add> <From> a <Name> adapter.add)");
  ShellOutput(R"(nnet-copy --insert-after='layers.*.fc' --with=adapter.proto in.nnet - |
      nnet-set-learnrate --components='!adapter' --coef=0 --binary=false - out.txt)");
  Model model = Model::Read("out.txt", Device::Cpu());
  const Plain in = RandomPlain(5, 3, 1);
  CHECK(Distance(model.nnet.Forward(in.View()), TwoBlocks().nnet.Forward(in.View())) < 1e-5);
  std::string learning;
  for (const ParameterSlot& slot : model.Parameters()) {
    if (slot.rule.learn_rate_coef > 0 && slot.name.ends_with("bias")) learning += slot.name + " ";
  }
  CHECK(learning == "5.bias 6.bias 13.bias 14.bias ");

  CHECK(Mentions(ShellOutput("nnet-copy --remove-last-components=3 in.nnet - | nnet-info -"),
                 {"num-components 7", "<Name> layers.1.fc"}));
  CHECK(!Mentions(ShellOutput("nnet-copy --keep-names=false in.nnet -"), {"<Name>"}));
  CHECK(Mentions(Shell("nnet-copy --replace=2 in.nnet out").err, {"--with is missing"}));
  CHECK(Mentions(Shell("nnet-copy --delete=3 --delete=4 in.nnet out").err, {"2 times"}));
  CHECK(Mentions(Shell("nnet-copy --delete=2 --replace=3 in.nnet out").err, {"expected one"}));
}

}  // namespace
}  // namespace linnet::test
