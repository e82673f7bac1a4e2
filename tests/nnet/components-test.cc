// Worked examples. The figures of those tagged [kaldi-figures] are from Kaldi's own tests of
// nnet1's components (Apache-2.0).
#include <cmath>

#include "support/testing.h"

namespace linnet::test {
namespace {

/// A lone component, outside any network.
struct Lone {
  explicit Lone(std::unique_ptr<Component> read, PassOptions options = {})
      : component(std::move(read)), pass(options) {
    pass.options.keep_for_backward = true;
    component->MoveTo(setup.device, setup.type);
  }
  Plain Forward(const Plain& values) {
    component->Propagate(in = setup.Make(values), out, pass);
    return out;
  }
  Plain Backward(const Plain& out_diff) {
    Gradients none;
    Framed in_diff(setup, in.NumRows(), in.NumCols());
    component->Backpropagate({in, out, setup.Make(out_diff), in_diff, none}, pass);
    return in_diff.Result();
  }

  Setup setup = GENERATE(from_range(Setups()));
  std::unique_ptr<Component> component;
  ComponentPass pass;
  MatrixBuffer in;
  MatrixBuffer out;
};

TEST_CASE("length norm gives each row length 1", "[nnet][kaldi-figures]") {
  Lone norm(Component::Read("<LengthNormComponent> 5 5"));
  const Plain out = norm.Forward({{1, 2, 3, 4, 5}, {2, 3, 5, 6, 8}, {0, 0, 0, 0, 0}});
  for (const int row : {0, 1}) CHECK(std::abs(Dot(out.Rows(row, 1), out.Rows(row, 1)) - 1) < 1e-6);
  CHECK(std::abs(out(0, 1) - 2 / std::sqrt(55)) < 1e-6);
  CHECK(out.Rows(2, 1) == Plain(1, 5));
}

TEST_CASE("sentence averaging boosts its derivative under Kaldi's habits",
          "[nnet][kaldi-figures]") {
  Lone mean(Component::Read("<SimpleSentenceAveragingComponent> 2 2 <GradientBoost> 10.0"),
            {.kaldi_habits = true});
  const Plain in = {{0, 0.5}, {1, 1}, {2, 1.5}};
  CHECK(Distance(mean.Forward(in), {{1, 1}, {1, 1}, {1, 1}}) < 1e-6);
  CHECK(Distance(mean.Backward(in), {{10, 10}, {10, 10}, {10, 10}}) < 1e-6);
}

TEST_CASE("a time convolution pads with zeros, on both sides or before", "[nnet]") {
  const std::string rest = " <KernelSize> 3 <Weights> [ 100\n 10\n 1 ] <Bias> [ 0.5 ]";
  const Plain in(4, 1, [](int row, int) { return row + 1; });
  const auto [options, wanted] = GENERATE(
      table<std::string, std::vector<double>>({{"", {12.5, 123.5, 234.5, 340.5}},
                                               {"<Causal> T", {1.5, 12.5, 123.5, 234.5}},
                                               {"<Dilation> 2", {13.5, 24.5, 130.5, 240.5}}}));
  CHECK(Lone(Component::Read("<TimeConvolution> 1 1 " + options + rest)).Forward(in).values ==
        wanted);
}

TEST_CASE("each group of a time convolution sees only its own inputs", "[nnet]") {
  Lone layer(
      Component::Read("<TimeConvolution> 2 4 <KernelSize> 2 <Groups> 2 <Weights> [ 1 2\n 3 4\n 5 "
                      "6\n 7 8 ] <Bias> [ 0 0 ]"));
  CHECK(layer.Forward({{1, 0, 0, 1}, {0, 1, 1, 0}}) == Plain{{8, 10}, {3, 2}});
}

TEST_CASE("statistics pooling gives means, then deviations", "[nnet]") {
  Lone pool(Component::Read("<StatisticsPooling> 4 2 <Epsilon> 9"));
  CHECK(Distance(pool.Forward({{1, 5}, {9, 5}}), {{5, 5, 5, 3}, {5, 5, 5, 3}}) < 1e-6);
}

TEST_CASE("the margin softmax works on cosines", "[nnet]") {
  Lone layer(Component::Read("<AdditiveMarginSoftmax> 2 2 <Scale> 5 <Weights> [ 2 0\n 0 7 ]"));
  const double total = std::log(std::exp(3) + std::exp(4));
  CHECK(Distance(layer.Forward({{30, 40}}), {{3 - total, 4 - total}}) < 1e-6);
}

TEST_CASE("a one-band filter of 1 is the identity", "[nnet][kaldi-figures]") {
  Lone identity(
      Component::Read("<ConvolutionalComponent> 5 5 <PatchDim> 1 <PatchStep> 1 <PatchStride> 5 "
                      "<Filters> [ 1 ] <Bias> [ 0 ]"));
  const Plain in = {{1, 2, 3, 4, 5}};
  CHECK(identity.Forward(in) == in);
  CHECK(identity.Backward(in) == in);
}

TEST_CASE("a 3 x 3 convolution", "[nnet][kaldi-figures]") {
  Lone convolution(Component::Read(
      "<ConvolutionalComponent> 9 15 <PatchDim> 3 <PatchStep> 1 <PatchStride> 5 <Filters> "
      "[ -1 -2 -7 0 0 0 1 2 7; -1 0 1 -3 0 3 -2 2 0; -4 0 0 -3 0 3 4 0 0 ] <Bias> [ -20 -20 -20 "
      "]"));
  CHECK(convolution.Forward({{1, 3, 5, 7, 9, 2, 4, 6, 8, 10, 3, 5, 7, 9, 11}}) == Plain(1, 9));
  CHECK(convolution.Backward({{1, 0, 0, 1, 1, 0, 1, 1, 1}}) ==
        Plain{{-1, -4, -15, -8, -6, 0, -3, -6, 3, 6, 1, 1, 14, 11, 7}});
}

TEST_CASE("every tied maximum gets the derivative", "[nnet][kaldi-figures]") {
  Lone pooling(
      Component::Init("<MaxPoolingComponent> <InputDim> 24 <OutputDim> 8 <PoolSize> 3 <PoolStep> 3 "
                      "<PoolStride> 4"));
  CHECK(pooling.Forward({{3, 8, 2, 9, 8, 3, 9, 3, 2, 4, 9, 6,
                          2, 4, 2, 0, 6, 4, 9, 4, 7, 3, 0, 3}}) == Plain{{8, 8, 9, 9, 7, 4, 9, 4}});
  CHECK(pooling.Backward({{1, 1, 1, 1, 1, 1, 1, 1}}) ==
        Plain{{0, 1, 0, 1, 1, 0, 1, 0, 0, 0, 1, 0, 0, 1, 0, 0, 0, 1, 1, 1, 1, 0, 0, 0}});
}

TEST_CASE("dropout keeps the sum, and its backward pass has the same mask",
          "[nnet][kaldi-figures]") {
  Lone dropout(Component::Read("<Dropout> 100 100 <DropoutRetention> 0.7"), {.training = true});
  const Plain twos(777, 100, [](int, int) { return 2; });
  const Plain out = dropout.Forward(twos);
  CHECK(std::abs(Dot(out, twos) / Dot(twos, twos) - 1) < 0.01);
  CHECK(std::abs(static_cast<double>(std::ranges::count(out.values, 0)) / 77700 - 0.3) < 0.01);
  CHECK(dropout.Backward(twos) == out);
  dropout.pass.options.training = false;
  CHECK(dropout.Forward(twos) == twos);
}

TEST_CASE("F1, F3 to F5: Kaldi's habits do not bring back its wrong derivatives", "[nnet]") {
  const char* prototype = GENERATE(
      "<BlstmProjected> <InputDim> 3 <OutputDim> 4 <CellDim> 3 <ParamRange> 1 <DiffClip> 0",
      "<LengthNormComponent> <InputDim> 3",
      "<AveragePoolingComponent> <InputDim> 3 <OutputDim> 2 <PoolSize> 2 <PoolStep> 1 <PoolStride> "
      "1",
      "<Splice> <InputDim> 3 <OutputDim> 6 <ReadVector> [ -7 1 ]");
  Lone layer(Component::Init(prototype), {.kaldi_habits = true});
  const Plain in = RandomPlain(4, 3, 1);
  const Plain out_diff = RandomPlain(4, layer.component->OutputDim(), 2);
  layer.Forward(in);
  const Plain habitual = layer.Backward(out_diff);
  layer.pass.options.kaldi_habits = false;
  CHECK(habitual == layer.Backward(out_diff));
}

TEST_CASE("small layers give their worked results", "[nnet]") {
  const Setup setup = GENERATE(from_range(Setups()));
  const auto check = [&](const char* text, const Plain& want) {
    CAPTURE(setup, text);
    Nnet nnet;
    nnet.Append(Component::Read(text));
    nnet.MoveTo(setup.device, setup.type);
    CHECK(Distance(nnet.Forward(Plain{{1, 3}, {-2, 6}}.View()), want) < 1e-6);
  };
  check("<AffineTransform> 1 2 [ 10 1 ] [ 0.5 ]", {{13.5}, {-13.5}});
  check("<LinearTransform> 1 2 [ 10 1 ]", {{13}, {-14}});
  check("<AddShift> 2 2 [ 1 2 ]", {{2, 5}, {-1, 8}});
  check("<Rescale> 2 2 [ 2 -1 ]", {{2, -3}, {-4, -6}});
  check("<ParametricRelu> 2 2 [ 2 3 ] [ 0.5 9 ]", {{2, 9}, {-1, 18}});
  check("<Copy> 3 2 [ 2 2 1 ]", {{3, 3, 1}, {6, 6, -2}});
  check("<BlockSoftmax> 2 2 [ 1 1 ]", {{1, 1}, {1, 1}});
  check("<FramePoolingComponent> 1 2 <FeatureDim> 1 <FrameOffset> [ 0 ] <FrameWeight> [ 10 1 ]",
        {{13}, {-14}});
  check("<KlHmm> 1 2 [ 1 3 ]", {{-4 * std::log(4)}, {2 * std::log(4e-20) - 6 * std::log(8)}});
  // The second basis has weights of 0.03 and 0.06, which is too little to count.
  check(
      "<MultiBasisComponent> 1 2 <Selector> <Nnet> <LinearTransform> 2 1 [ 1; 0.01 ] </Nnet> "
      "<NumBasis> 2 "
      "<Basis> 1 <Nnet> <Rescale> 1 1 [ 2 ] </Nnet> <Basis> 2 <Nnet> <Rescale> 1 1 [ 100 ] </Nnet>",
      {{6}, {-24}});
  check("<RectifiedLinear> 2 2", {{1, 3}, {0, 6}});
  check("<LayerNorm> 2 2 <Epsilon> 1e-12 <Scale> [ 2 3 ] <Bias> [ 0 1 ]", {{-2, 4}, {-2, 4}});
  check("<Splice> 4 2 [ -1 1 ]", {{1, 3, -2, 6}, {1, 3, -2, 6}});
  check("<AveragePoolingComponent> 1 2 <PoolSize> 2 <PoolStep> 1 <PoolStride> 1", {{2}, {2}});
  check("<SimpleSentenceAveragingComponent> 2 2 <OnlySumming> T 0.5", {{-1, 9}, {-1, 9}});
  check("<SentenceAveragingComponent> 3 2 <Nnet> <LinearTransform> 1 2 [ 0 2 ] </Nnet>",
        {{9, 1, 3}, {9, -2, 6}});
}

}  // namespace
}  // namespace linnet::test
