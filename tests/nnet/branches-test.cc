// Named values, repeats, and what may not meet.
#include <cmath>

#include "linnet/model/info.h"
#include "linnet/nnet/new-component.h"
#include "linnet/nnet/run/nnet-pass.h"
#include "support/scratch.h"
#include "support/testing.h"

namespace linnet::test {
namespace {

Model InitFile(const std::string& text) {
  const Scratch scratch;
  WriteFile("a.proto", text);
  return Model::Init("a.proto", 1, Device::Cpu());
}

TEST_CASE("joins give their worked results", "[nnet]") {
  const Setup setup = GENERATE(from_range(Setups()));
  const auto check = [&](const std::string& rest, const Plain& want) {
    CAPTURE(setup, rest);
    const Nnet nnet = setup.Init("<Keep> <InputDim> 2 <As> x\n" + rest);
    CHECK(Distance(nnet.Forward(Plain{{1, 3}, {-3, 5}}.View()), want) < 1e-6);
  };
  const std::string squared = "<Power> <Exponent> 2\n";
  check(squared + "<Take> <From> x", {{1, 3}, {-3, 5}});
  check(squared + "<Add> <From> x <Scale> 10", {{11, 93}, {87, 255}});
  check(squared + "<Multiply> <From> x", {{1, 27}, {-27, 125}});
  check(squared + "<Append> <From> x", {{1, 9, 1, 3}, {9, 25, -3, 5}});
  check(squared + "<Keep> <As> x\n<Add> <From> x", {{2, 18}, {18, 50}});
  check("<SequencePooling>\n<Multiply> <From> x", {{-1, 12}, {3, 20}});
}

TEST_CASE("a repeat gives each copy of its lines weights of their own", "[nnet]") {
  const Model repeated = InitFile(
      "<Tanh> <InputDim> 3\n<Repeat> 2\n<Rescale>\n<Repeat> "
      "2\n<LinearTransform>\n</Repeat>\n</Repeat>\n<Repeat> 0\n<Sigmoid>\n</Repeat>");
  const std::string once = "<Rescale>\n<LinearTransform>\n<LinearTransform>\n";
  CHECK(Info(repeated) == Info(InitFile("<Tanh> <InputDim> 3\n" + once + once)));
  const auto weights = [&](int index) {
    return Plain(repeated.nnet.GetComponent(index).Parameters()[0]->Value());
  };
  CHECK(weights(2) != weights(5));
}

TEST_CASE("branches that do not fit are refused, with the line and both sizes", "[nnet]") {
  const std::string start = "<Keep> <InputDim> 4 <As> x\n";
  CHECK_REFUSES(InitFile(start + "<Add> <From> y"), "a.proto:2", "'y'", ": x");
  CHECK_REFUSES(InitFile(start + "<Glu>\n<Add> <From> x"), "a.proto:3", "4 columns in 'x'",
                "expected 2");
  CHECK_REFUSES(InitFile(start + "<Subsample> <Stride> 3\n<Multiply> <From> x"), "a.proto:3",
                "every 3 frames", "every 1");
  CHECK_REFUSES(InitFile(start + "<Convolution> <KernelSize> 3\n<Append> <From> x"), "a.proto:3",
                "101 rows", "103", "padding");
  CHECK_REFUSES(InitFile(start + "<Repeat> 2\n<Tanh>"), "a.proto:2", "no </Repeat>");
  CHECK_REFUSES(InitFile(start + "<Repeat> 999999\n<Tanh>\n</Repeat>"), "a.proto:2", "limit");
  CHECK_REFUSES(InitFile("<Attention> <InputDim> 10 <Heads> 2"), "a.proto:1", "10 inputs");

  const Scratch scratch;
  WriteFile("a.nnet", "<Nnet>\n<Keep> 2 2 <As> x\n<Take> 2 2 <From> z\n</Nnet>");
  CHECK_REFUSES(Model::Read("a.nnet"), "a.nnet:3", "'z'");
}

TEST_CASE("no cut parts a name from its use", "[nnet]") {
  const Scratch scratch;
  WriteFile("a.proto", "<Tanh> <InputDim> 2\n<Keep> <As> x\n<Sigmoid>\n<Add> <From> x\n<Softmax>");
  ShellOutput("nnet-initialize a.proto a.nnet");
  CHECK(
      Mentions(Shell("nnet-copy --remove-first-components=2 a.nnet b.nnet").err, {"ERROR", "'x'"}));
  CHECK(Mentions(ShellOutput("nnet-copy --remove-first-components=1 --remove-last-components=1 "
                             "a.nnet - | nnet-info -"),
                 {"num-components 3"}));
}

TEST_CASE("the look-ahead and the rate follow the strides", "[nnet]") {
  // Output t stands for frames 4t to 4t + 3, and needs those up to 4t + 1 + 2 + 4 * 3.
  const std::string halving = "<Convolution> <KernelSize> 3 <Stride> 2 <PadLeft> 1 <PadRight> 1\n";
  const Model model = InitFile("<Frontend> <NumMelBins> 6 </Frontend>\n" + halving + halving +
                               "<Attention> <Past> 5 <Future> 3");
  CHECK(
      Mentions(Info(model), {"a row for every 4 frames (40 ms)", "look-ahead 12 frames (120 ms)"}));
}

TEST_CASE("what joins a product's last step gives the result of separate steps", "[nnet][small]") {
  const Setup setup = GENERATE(from_range(Setups()));
  const std::string product = GENERATE("<AffineTransform> <BiasMean> 0",
                                       "<Convolution> <KernelSize> 3 <PadLeft> 2 <Bands> 2",
                                       "<TimeConvolution> <KernelSize> 3 <Groups> 70");
  const std::string activation = GENERATE("<RectifiedLinear>", "<Gelu>");
  CAPTURE(setup, product, activation);
  const Nnet nnet = setup.Init(
      fmt::format("<Keep> <InputDim> 70 <As> x\n{}\n{}\n<Dropout>\n<Add> <From> x <Scale> 0.5",
                  product, activation));
  const SequenceLayout layout({23, 2});
  Plain in = RandomPlain(layout.NumRows(), 70, 1);
  CHECK(Distance(NnetPass(nnet).Forward(in.View(), layout),
                 NnetPass(nnet, {.keep_for_backward = true}).Forward(in.View(), layout)) <
        setup.Tolerance());
  // A network that has diverged must not look sound.
  in(0, 0) = std::nan("");
  CHECK(std::isnan(Plain(
      setup.Init("<AffineTransform> <InputDim> 70\n" + activation).Forward(in.View()))(0, 5)));
}

TEST_CASE("a component is made from typed values", "[nnet]") {
  const Plain weights(2, 1, [](int row, int) { return row == 0 ? 10 : 1; });
  const Plain bias(1, 1, [](int, int) { return 0.5; });
  Nnet nnet;
  nnet.Append(MakeComponent({.marker = "<Convolution>",
                             .input_dim = 1,
                             .options = {{"<KernelSize>", 2}, {"<Stride>", 2}},
                             .parameters = {{"weights", weights.View()}, {"bias", bias.View()}}}));
  const Plain in(5, 1, [](int row, int) { return row + 1; });
  CHECK(Plain(nnet.Forward(in.View())).values == std::vector{12.5, 34.5});
  CHECK_REFUSES(
      MakeComponent({.marker = "<Convolution>", .input_dim = 1, .options = {{"<Taps>", 2}}}),
      "<Taps>");
}

}  // namespace
}  // namespace linnet::test
