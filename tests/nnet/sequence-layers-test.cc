// Convolution, attention, pooling and their kin, against their equations written out plainly.
#include <cmath>

#include "linnet/nnet/run/nnet-pass.h"
#include "linnet/nnet/run/nnet-stream.h"
#include "linnet/nnet/run/running-statistics.h"
#include "support/testing.h"

namespace linnet::test {
namespace {

TEST_CASE("each activation has its textbook values", "[nnet]") {
  const Setup setup = GENERATE(from_range(Setups()));
  const Plain in = RandomPlain(3, 44, 1, 7);
  const auto check = [&](const std::string& line, double (*activation)(double)) {
    CAPTURE(setup, line);
    const Plain want(in.rows, in.cols, [&](int r, int c) { return activation(in(r, c)); });
    CHECK(Distance(setup.Init(line + " <InputDim> 44").Forward(in.View()), want) <
          (setup.type == DataType::kFloat ? 2e-6 : 1e-12));
  };
  check("<Gelu>", [](double x) { return x * std::erfc(-x / std::sqrt(2)) / 2; });
  check("<Gelu> <Approximation> tanh", [](double x) {
    return x * (1 + std::tanh(std::sqrt(2 / M_PI) * (x + 0.044715 * x * x * x))) / 2;
  });
  check("<Silu>", [](double x) { return x / (1 + std::exp(-x)); });
  check("<Elu> <Alpha> 2", [](double x) { return x > 0 ? x : 2 * std::expm1(x); });
  check("<LeakyRelu> <Slope> 0.25", [](double x) { return std::max(x, x / 4); });
  check("<HardSwish>", [](double x) { return x * std::clamp(x + 3, 0.0, 6.0) / 6; });
  check("<Clip> <Min> -1 <Max> 6", [](double x) { return std::clamp(x, -1.0, 6.0); });
  check("<Clip> <Min> -1", [](double x) { return std::max(x, -1.0); });
  check("<Log> <Offset> 8", [](double x) { return std::log(x + 8); });
  check("<Sqrt> <Offset> 8", [](double x) { return std::sqrt(x + 8); });
  check("<Power> <Exponent> 3", [](double x) { return x * x * x; });
  check("<Power> <Exponent> -2", [](double x) { return 1 / (x * x); });
}

TEST_CASE("a convolution sums over its taps in time and bands", "[nnet][small]") {
  const Setup setup = GENERATE(from_range(Setups()));
  const int groups = GENERATE(1, 2, 4);
  CAPTURE(setup, groups);
  Nnet nnet = setup.Init(fmt::format(
      "<Convolution> <InputDim> 20 <KernelSize> 3 <Stride> 2 <Dilation> 2 <PadLeft> 3 <PadRight> 1 "
      "<Bands> 5 <BandKernelSize> 2 <BandStride> 2 <PadLow> 1 <Groups> {}",
      groups));
  const Plain weights = nnet.Parameters()[0].parameter->Value();
  const Plain bias = nnet.Parameters()[1].parameter->Value();
  const Plain in = RandomPlain(9, 20, 1);
  const int width = 4 / groups;
  const Plain want(5, 3 * 4, [&](int t, int col) {
    const int channel = col % 4;
    return bias(0, channel) + Sum(weights.rows, [&](int row) {
             const int tap = row / width;
             const int frame = 2 * t - 3 + 2 * (tap / 2);
             const int band = 2 * (col / 4) - 1 + tap % 2;
             if (frame < 0 || frame >= 9 || band < 0) return 0.0;
             return weights(row, channel) *
                    in(frame, 4 * band + channel / width * width + row % width);
           });
  });
  CHECK(Distance(nnet.Forward(in.View()), want) < setup.Tolerance());
}

TEST_CASE("pooling and normalisation give their worked results", "[nnet][small]") {
  const Setup setup = GENERATE(from_range(Setups()));
  const auto check = [&](const std::string& lines, const Plain& want) {
    CAPTURE(setup, lines);
    const Nnet nnet = setup.Init("<Keep> <InputDim> 2 <As> x\n" + lines);
    CHECK(Distance(nnet.Forward(Plain{{-1, 7}, {-7, 1}, {-1, 1}, {-7, 7}}.View()), want) < 1e-5);
  };
  const std::string window = " <KernelSize> 2 <Stride> 2 <PadLeft> 1";
  check("<MaxPooling>" + window, {{-1, 7}, {-1, 1}});
  check("<MeanPooling>" + window, {{-0.5, 3.5}, {-4, 1}});
  check("<MeanPooling> <CountPadding> F" + window, {{-1, 7}, {-4, 1}});
  check("<Subsample> <Stride> 3", {{-1, 7}, {-7, 7}});
  check("<SequencePooling> <Statistics> both <Epsilon> 16", {{-4, 4, 5, 5}});
  // Scores of ln |x| weigh the frames as 1 : 7 : 1 : 7, and as 7 : 1 : 1 : 7.
  check("<Power> <Exponent> 2\n<Sqrt>\n<Log>\n<AttentivePooling> <From> x", {{-6.25, 6.25}});
  check("<RmsNorm> <Epsilon> 1e-9", {{-0.2, 1.4}, {-1.4, 0.2}, {-1, 1}, {-1, 1}});
  check("<GroupNorm> <Groups> 1 <Epsilon> 1e-9",
        {{-0.2, 1.4}, {-1.4, 0.2}, {-0.2, 0.2}, {-1.4, 1.4}});
  check("<GroupNorm> <Groups> 2 <Epsilon> 1e-9", {{1, 1}, {-1, -1}, {1, -1}, {-1, 1}});
  check("<Clip> <Max> 0\n<Glu>\n<Append> <From> x\n<Subsample> <Stride> 3",
        {{-0.5, -1, 7}, {-3.5, -7, 7}});
}

TEST_CASE("batch normalisation trains on the batch, and keeps running statistics", "[nnet]") {
  const Setup setup = GENERATE(from_range(Setups()));
  Nnet nnet = setup.Init("<BatchNorm> <InputDim> 2 <Momentum> 0.5 <Epsilon> 1e-9");
  const RunningStatistics statistics(nnet.Parameters());
  const Plain in = {{0, 10}, {4, 10 + std::sqrt(14)}};
  NnetPass pass(nnet, {.training = true, .statistics = &statistics});
  CHECK(Distance(pass.Forward(in.View(), SequenceLayout({1, 1})), {{-1, -1}, {1, 1}}) < 1e-5);
  // The unbiased variances of 8 and 7 have met the first ones, of 1.
  const double mean = 5 + std::sqrt(14) / 4;
  CHECK(Distance(nnet.Forward(Plain{{1 + std::sqrt(4.5), mean - 2}}.View()), {{1, -1}}) < 1e-5);
}

struct AttentionCase {
  int past;
  int future;
  double base;
};

/// Two heads of six values.
Plain PlainAttention(const Plain& in, const AttentionCase& options) {
  const auto turned = [&](int frame, int first_col, int j) {
    if (options.base == 0) return in(frame, first_col + j);
    const double angle = frame * std::pow(options.base, -(j % 3) / 3.0);
    const double partner = j < 3 ? -in(frame, first_col + j + 3) : in(frame, first_col + j - 3);
    return in(frame, first_col + j) * std::cos(angle) + partner * std::sin(angle);
  };
  Plain out(in.rows, 12);
  for (int t = 0; t < in.rows; ++t) {
    const int first = options.past < 0 ? 0 : std::max(t - options.past, 0);
    const int last = options.future < 0 ? in.rows - 1 : std::min(t + options.future, in.rows - 1);
    for (const int head : {0, 6}) {
      double total = 0;
      for (int s = first; s <= last; ++s) {
        const double score =
            Sum(6, [&](int j) { return turned(t, head, j) * turned(s, 12 + head, j); });
        const double weight = std::exp(score / std::sqrt(6));
        total += weight;
        for (int j = 0; j < 6; ++j) out(t, head + j) += weight * in(s, 24 + head + j);
      }
      for (int j = 0; j < 6; ++j) out(t, head + j) /= total;
    }
  }
  return out;
}

TEST_CASE("attention over several blocks of queries follows its equation, both ways", "[nnet]") {
  const AttentionCase options =
      GENERATE(AttentionCase{-1, -1, 0}, AttentionCase{-1, 0, 0}, AttentionCase{7, 3, 100});
  CAPTURE(options.past, options.future);
  // A GPU's blocks are longer, and the plain way takes time with the square of the length. Past 256
  // keys, the backward pass computes the weights again.
  const int frames = options.future < 0 ? 110 : options.past < 0 ? 300 : 530;
  const Plain in = RandomPlain(frames, 36, 1);
  const Plain want = PlainAttention(in, options);
  const Plain out_diff = RandomPlain(frames, 12, 2);
  const Plain direction = RandomPlain(frames, 36, 3);
  constexpr double kStep = 1e-7;
  const Plain moved(frames, 36, [&](int r, int c) { return in(r, c) + kStep * direction(r, c); });
  const double slope =
      (Dot(PlainAttention(moved, options), out_diff) - Dot(want, out_diff)) / kStep;
  for (const Setup& setup : Setups(DataType::kFloat)) {
    CAPTURE(setup);
    const Nnet nnet = setup.Init(
        fmt::format("<Attention> <InputDim> 36 <Heads> 2 <Past> {} <Future> {} <RotaryBase> {}",
                    options.past, options.future, options.base));
    NnetPass pass(nnet, {.keep_for_backward = true});
    CHECK(Distance(pass.Forward(in.View(), SequenceLayout::Single(frames)), want) <
          setup.Tolerance());
    Gradients none;
    Framed in_diff(setup, frames, 36);
    pass.Backward(setup.Make(out_diff), none, in_diff);
    CHECK(std::abs(Dot(in_diff.Result(), direction) - slope) < 1e-4);
  }
}

TEST_CASE("after an hour, windowed attention still gives what it gives at the start", "[nnet]") {
  const Nnet nnet =
      CpuFloat().Init("<Attention> <InputDim> 12 <Past> 20 <Future> 0 <RotaryBase> 10");
  const MatrixBuffer second = CpuFloat().Make(RandomPlain(100, 12, 1));
  NnetStream stream(nnet);
  stream.Accept(second, /*last=*/false);
  const Plain early = stream.Accept(second, /*last=*/false);
  for (int count = 0; count < 3600; ++count) stream.Accept(second, /*last=*/false);
  CHECK(Plain(stream.Accept(second, /*last=*/false)) == early);
}

}  // namespace
}  // namespace linnet::test
