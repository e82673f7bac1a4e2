#include <algorithm>
#include <cmath>
#include <limits>

#include "linnet/matrix/ops/basic.h"
#include "linnet/matrix/ops/updates.h"
#include "support/testing.h"

namespace linnet::test {
namespace {

using Element = std::function<double(int, int)>;

/// Random operands on each device, at sizes below, at and across the vector and warp widths.
struct Operands {
  Setup setup = GENERATE(from_range(Setups()));
  int cols = GENERATE(1, 7, 16, 37, 300);
  int rows = cols == 7 ? 35 : 3;
  Plain a = RandomPlain(rows, cols, 1, 3);
  Plain b = RandomPlain(rows, cols, 2, 3);
  Framed in_a{setup, a};
  Framed in_b{setup, b};

  void Expect(Framed& out, const Element& element) const {
    CAPTURE(setup, cols);
    const Plain got = out.Result();
    CHECK(Distance(got, Plain(got.rows, got.cols, element)) < setup.Tolerance());
  }
  void Expect(const char* name, const std::function<void(MatrixView)>& operation,
              const Element& element) const {
    INFO(name);
    Framed out(setup, rows, cols);
    operation(out);
    Expect(out, element);
  }
  double RowSum(int row, const Element& element) const {
    return Sum(cols, [&](int col) { return element(row, col); });
  }
};

TEST_CASE("pointwise arithmetic matches a plain loop", "[matrix]") {
  Operands x;
  const Plain& a = x.a;
  const Plain& b = x.b;
  x.Expect("Fill", [&](MatrixView out) { Fill(2.5, out); }, [&](int, int) { return 2.5; });
  x.Expect(
      "ScaleAndShift", [&](MatrixView out) { ScaleAndShift(x.in_a, 2, -1, out); },
      [&](int r, int c) { return 2 * a(r, c) - 1; });
  x.Expect(
      "AddScaled", [&](MatrixView out) { AddScaled(2, x.in_a, -3, x.in_b, out); },
      [&](int r, int c) { return 2 * a(r, c) - 3 * b(r, c); });
  x.Expect(
      "MultiplyElements by a row",
      [&](MatrixView out) { MultiplyElements(x.in_a, x.in_b.View().Rows(1, 1), out); },
      [&](int r, int c) { return a(r, c) * b(1, c); });
  x.Expect(
      "Clip", [&](MatrixView out) { Clip(x.in_a, 1.5, out); },
      [&](int r, int c) { return std::clamp(a(r, c), -1.5, 1.5); });
  x.Expect(
      "Log", [&](MatrixView out) { Log(x.in_a, 4, out); },
      [&](int r, int c) { return std::log(a(r, c) + 4); });
  x.Expect(
      "ScaleRows", [&](MatrixView out) { ScaleRows(x.in_a, x.in_b.View().Cols(0, 1), out); },
      [&](int r, int c) { return a(r, c) * b(r, 0); });
  MultiplyElements(x.in_a, x.in_b, x.in_a, Write::kAdd);
  ScaleRows(x.in_b, x.in_b.View().Cols(0, 1), x.in_a, Write::kAdd);
  x.Expect(x.in_a, [&](int r, int c) { return a(r, c) * (1 + b(r, c)) + b(r, c) * b(r, 0); });
}

TEST_CASE("activations and their derivatives match a plain loop", "[matrix]") {
  Operands x;
  const Plain& a = x.a;
  const Plain& b = x.b;
  const auto expect = [&](const char* name, BasicActivation kind, const Element& forward,
                          const Element& backward) {
    x.Expect(name, [&](MatrixView out) { Activate(kind, x.in_a, out); }, forward);
    Framed y(x.setup, Plain(x.rows, x.cols, forward));
    x.Expect(name, [&](MatrixView out) { ActivateBackward(kind, y, x.in_b, out); }, backward);
  };
  const Element sigmoid = [&](int r, int c) { return 1 / (1 + std::exp(-a(r, c))); };
  const Plain totals(x.rows, 1, [&](int r, int) {
    return x.RowSum(r, [&](int, int c) { return std::exp(a(r, c)); });
  });
  const Plain softmax(x.rows, x.cols,
                      [&](int r, int c) { return std::exp(a(r, c)) / totals(r, 0); });
  expect("sigmoid", BasicActivation::kSigmoid, sigmoid,
         [&](int r, int c) { return b(r, c) * sigmoid(r, c) * (1 - sigmoid(r, c)); });
  expect(
      "tanh", BasicActivation::kTanh, [&](int r, int c) { return std::tanh(a(r, c)); },
      [&](int r, int c) { return b(r, c) / std::pow(std::cosh(a(r, c)), 2); });
  expect(
      "relu", BasicActivation::kRelu, [&](int r, int c) { return std::max(a(r, c), 0.0); },
      [&](int r, int c) { return a(r, c) > 0 ? b(r, c) : 0; });
  expect("softmax", BasicActivation::kSoftmax, softmax, [&](int r, int c) {
    return softmax(r, c) * (b(r, c) - Dot(softmax.Rows(r, 1), b.Rows(r, 1)));
  });
  expect(
      "log softmax", BasicActivation::kLogSoftmax,
      [&](int r, int c) { return std::log(softmax(r, c)); },
      [&](int r, int c) { return b(r, c) - softmax(r, c) * x.RowSum(r, b); });
}

TEST_CASE("row normalisation and its derivative match a plain loop", "[matrix]") {
  Operands x;
  const RowNorm norm{GENERATE(false, true), 0.3, 0.1};
  const auto mean = [&](const Plain& m, int r) {
    return norm.subtract_mean ? x.RowSum(r, m) / x.cols : 0;
  };
  const Plain means(x.rows, 2, [&](int r, int c) { return mean(c == 0 ? x.a : x.b, r); });
  const Plain centred(x.rows, x.cols, [&](int r, int c) { return x.a(r, c) - means(r, 0); });
  const Plain scale(x.rows, 1, [&](int r, int) {
    return 1 / std::sqrt(0.3 * Dot(centred.Rows(r, 1), centred.Rows(r, 1)) + 0.1);
  });
  const Plain y(x.rows, x.cols, [&](int r, int c) { return centred(r, c) * scale(r, 0); });
  const Plain along(x.rows, 1, [&](int r, int) { return Dot(y.Rows(r, 1), x.b.Rows(r, 1)); });
  Framed scales(x.setup, x.rows, 1);
  x.Expect("forward", [&](MatrixView out) { NormalizeRows(norm, x.in_a, scales, out); }, y);
  x.Expect(scales, scale);
  x.Expect(
      "backward",
      [&](MatrixView out) { NormalizeRowsBackward(norm, Framed(x.setup, y), scales, x.in_b, out); },
      [&](int r, int c) {
        return scale(r, 0) * (x.b(r, c) - means(r, 1) - 0.3 * y(r, c) * along(r, 0));
      });
}

TEST_CASE("reductions match a plain loop", "[matrix]") {
  Operands x;
  Framed dots(x.setup, x.rows, 1);
  RowDots(x.in_a, x.in_b, dots);
  x.Expect(dots, [&](int r, int) { return Dot(x.a.Rows(r, 1), x.b.Rows(r, 1)); });
  Framed sums(x.setup, x.b.Rows(0, 1));
  AddColumnSums(x.in_a, sums);
  AddColumnDots(x.in_a, x.in_b, sums);
  x.Expect(sums, [&](int, int c) {
    return x.b(0, c) + Sum(x.rows, [&](int r) { return x.a(r, c) * (1 + x.b(r, c)); });
  });
  CHECK(std::abs(SumOfSquares(x.in_a) / Dot(x.a, x.a) - 1) < x.setup.Tolerance());

  // All negative, so that the zeros past a row's end would win; clipping makes ties.
  const Plain tied(x.rows, x.cols, [&](int r, int c) { return std::min(x.a(r, c), 2.0) - 5; });
  CuVector<int> best(x.rows, x.setup.device);
  ArgMaxRows(Framed(x.setup, tied), best);
  for (int row = 0; row < x.rows; ++row) {
    const std::vector<double> values = tied.Rows(row, 1).values;
    CHECK(ToVector<int>(best)[row] == std::ranges::max_element(values) - values.begin());
  }
}

TEST_CASE("a lone NaN or infinity is found", "[matrix]") {
  Operands x;
  CHECK(AllFinite(x.in_a));
  for (const double odd : {std::nan(""), -std::numeric_limits<double>::infinity()}) {
    x.a(x.rows - 1, x.cols - 1) = odd;
    CHECK_FALSE(AllFinite(Framed(x.setup, x.a)));
  }
}

TEST_CASE("the float functions are accurate to 4e-7 over their whole range", "[matrix]") {
  const Setup setup = GENERATE(from_range(Setups(DataType::kFloat)));
  CAPTURE(setup);
  const auto worst = [&](double low, double high, auto operation, auto reference) {
    const Plain in(1, 20001, [&](int, int c) {
      return static_cast<float>(
          std::sinh(std::lerp(std::asinh(low), std::asinh(high), c / 20000.0)));
    });
    MatrixBuffer values = setup.Make(in);
    operation(values.View());
    const Plain out = values;
    return Distance(
        Plain(1, in.cols, [&](int, int c) { return out(0, c) / reference(in(0, c)) - 1; }),
        Plain(1, in.cols));
  };
  const auto tanh = [](MatrixView v) { Activate(BasicActivation::kTanh, v, v); };
  const auto log = [](MatrixView v) { Log(v, 0, v); };
  const auto plain_tanh = [](double v) { return std::tanh(v); };
  const auto plain_log = [](double v) { return std::log(v); };
  CHECK(worst(
            -80, 1e30, [](MatrixView v) { Activate(BasicActivation::kSigmoid, v, v); },
            [](double v) { return 1 / (1 + std::exp(-v)); }) < 4e-7);
  CHECK(worst(-30, 1e30, tanh, plain_tanh) < 4e-7);
  CHECK(worst(1e-12, 1e-3, tanh, plain_tanh) < 4e-7);
  CHECK(worst(1e-20, 3.3, log, plain_log) < 4e-7);
  CHECK(worst(2, 1e37, log, plain_log) < 4e-7);
}

TEST_CASE("activations saturate on huge input and keep NaN", "[matrix]") {
  const Setup setup = GENERATE(from_range(Setups()));
  CAPTURE(setup);
  const auto apply = [&](BasicActivation kind, const Plain& in) {
    MatrixBuffer values = setup.Make(in);
    Activate(kind, values, values);
    return Plain(values);
  };
  const Plain loud = {{-1e30, -200, 200, 1e30}};
  CHECK(Distance(apply(BasicActivation::kSigmoid, loud), {{0, 0, 1, 1}}) < 1e-30);
  CHECK(apply(BasicActivation::kTanh, loud) == Plain{{-1, -1, 1, 1}});
  CHECK(apply(BasicActivation::kSoftmax, loud) == Plain{{0, 0, 0, 1}});
  for (const auto kind : {BasicActivation::kSigmoid, BasicActivation::kTanh, BasicActivation::kRelu,
                          BasicActivation::kSoftmax, BasicActivation::kLogSoftmax}) {
    CHECK(std::isnan(apply(kind, {{1, std::nan("")}})(0, 1)));
  }
}

TEST_CASE("a dropout mask depends on the seed and the position alone", "[matrix]") {
  const Setup setup = GENERATE(from_range(Setups()));
  const auto mask = [](const Setup& where, uint64_t seed) {
    Framed ones(where, Plain(61, 203, [](int, int) { return 1; }));
    Dropout(ones, 0.75, seed, ones);
    return ones.Result();
  };
  const Plain first = mask(setup, 1);
  CHECK(first == mask(CpuFloat(), 1));
  const auto kept = std::ranges::count(first.values, 4);
  CHECK(kept + std::ranges::count(first.values, 0) == 61L * 203);
  CHECK(std::abs(static_cast<double>(kept) / (61 * 203) - 0.25) < 0.015);
  // Independent masks have a mean product of 1.
  CHECK(std::abs(Dot(first, mask(setup, 2)) / (61 * 203) - 1) < 0.12);
  CHECK(std::abs(Dot(first.Rows(0, 60), first.Rows(1, 60)) / (60 * 203) - 1) < 0.12);
}

TEST_CASE("samples have their distributions' moments", "[matrix]") {
  const Setup setup = GENERATE(from_range(Setups()));
  const Plain means(101, 203, [](int, int) { return 0.25; });
  const auto moments = [&](Distribution distribution) {
    Framed out(setup, 101, 203);
    Sample(distribution, Framed(setup, means), 1, out);
    const Plain drawn = out.Result();
    return Plain{{4 * Dot(drawn, means) / (101 * 203), Dot(drawn, drawn) / (101 * 203)}};
  };
  CHECK(Distance(moments(Distribution::kBernoulli), {{0.25, 0.25}}) < 0.01);
  CHECK(Distance(moments(Distribution::kGaussian), {{0.25, 1.0625}}) < 0.02);
}

TEST_CASE("an AdamW step matches a plain loop", "[matrix]") {
  Operands x;
  const Plain old_mean = RandomPlain(x.rows, x.cols, 3);
  Framed mean(x.setup, old_mean);
  Framed square(x.setup, Plain(x.rows, x.cols, [](int, int) { return 0.25; }));
  AdamUpdate({.gradient_scale = 0.5, .learn_rate = 0.1, .weight_decay = 0.2, .count = 3}, x.in_b,
             mean, square, x.in_a);
  const Element m = [&](int r, int c) { return 0.9 * old_mean(r, c) + 0.1 * x.b(r, c) / 2; };
  const Element v = [&](int r, int c) { return 0.999 * 0.25 + 0.001 * std::pow(x.b(r, c) / 2, 2); };
  x.Expect(x.in_b, [](int, int) { return 0; });
  x.Expect(mean, m);
  x.Expect(square, v);
  x.Expect(x.in_a, [&](int r, int c) {
    return x.a(r, c) * (1 - 0.02) - 0.1 * m(r, c) / (1 - std::pow(0.9, 3)) /
                                        (std::sqrt(v(r, c) / (1 - std::pow(0.999, 3))) + 1e-8);
  });
}

TEST_CASE("a momentum step matches a plain loop", "[matrix]") {
  Operands x;
  const double l1 = GENERATE(0.0, 0.4);
  const Plain old = RandomPlain(x.rows, x.cols, 3);
  Framed velocity(x.setup, old);
  MomentumUpdate({.gradient_scale = 0.5,
                  .learn_rate = 0.3,
                  .momentum = 0.9,
                  .clip = 1,
                  .decay = 0.1,
                  .l1 = l1,
                  .l1_learn_rate = 0.3},
                 x.in_b, velocity, x.in_a);
  const Element m = [&](int r, int c) {
    return std::clamp(0.9 * old(r, c) + x.b(r, c) / 2, -1.0, 1.0);
  };
  const Element w = [&](int r, int c) {
    return 0.9 * x.a(r, c) - std::copysign(l1, x.a(r, c)) - 0.3 * m(r, c);
  };
  const auto stopped = [&](int r, int c) { return l1 != 0 && w(r, c) * x.a(r, c) < 0; };
  x.Expect(x.in_b, [](int, int) { return 0; });
  x.Expect(velocity, [&](int r, int c) { return stopped(r, c) ? 0 : m(r, c); });
  x.Expect(x.in_a, [&](int r, int c) { return stopped(r, c) ? 0 : w(r, c); });
}

TEST_CASE("only rows over the limit are shrunk", "[matrix]") {
  Operands x;
  const Plain norms(x.rows, 1,
                    [&](int r, int) { return std::sqrt(Dot(x.a.Rows(r, 1), x.a.Rows(r, 1))); });
  const double limit = (norms(0, 0) + norms(1, 0)) / 2;
  LimitRowNorms(limit, x.in_a);
  x.Expect(x.in_a, [&](int r, int c) { return x.a(r, c) * std::min(1.0, limit / norms(r, 0)); });
}

}  // namespace
}  // namespace linnet::test
