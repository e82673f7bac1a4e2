#include "linnet/matrix/ops/products.h"

#include "linnet/matrix/ops/basic.h"
#include "linnet/matrix/parameter.h"
#include "support/testing.h"

namespace linnet::test {
namespace {

struct Size {
  int rows;
  int inner;
  int cols;
};

/// Between them they reach every tile shape, several blocks of rows and depth, and the threads.
std::vector<Size> Sizes() {
  std::vector<Size> sizes = {
      {1, 1, 1}, {1, 601, 67}, {13, 1100, 70}, {201, 9, 131}, {150, 130, 65}};
  for (int rows = 1; rows <= 7; ++rows) {
    for (const int cols : {3, 16, 21, 40, 57}) sizes.push_back({rows, 5, cols});
  }
  return sizes;
}

Plain Product(const Plain& a, const Plain& b) {
  Plain out(a.rows, b.cols);
  for (size_t i = 0; i < out.values.size(); ++i) {
    const double* left = &a.values[i / b.cols * a.cols];
    const double* right = &b.values[i % b.cols];
    for (int64_t k = 0; k < a.cols; ++k) out.values[i] += left[k] * right[k * b.cols];
  }
  return out;
}

Plain Stored(const Plain& m, Transpose transpose) {
  return transpose == Transpose::kNo ? m
                                     : Plain(m.cols, m.rows, [&](int r, int c) { return m(c, r); });
}

TEST_CASE("general and packed products match a plain loop", "[matrix][threads]") {
  const Size size = GENERATE(from_range(Sizes()));
  const UseThreads threads(3);
  const Plain a = RandomPlain(size.rows, size.inner, 1, 0.5);
  const Plain b = RandomPlain(size.inner, size.cols, 2, 0.5);
  const Plain old = RandomPlain(size.rows, size.cols, 3);
  const Plain ab = Product(a, b);
  const auto mixed = [&](double alpha, double beta, bool one_row) {
    return Plain(size.rows, size.cols,
                 [&](int r, int c) { return alpha * ab(r, c) + beta * old(one_row ? 0 : r, c); });
  };
  for (const Setup& setup : Setups()) {
    for (const Transpose transpose_b : {Transpose::kNo, Transpose::kYes}) {
      CAPTURE(setup, size.rows, size.inner, size.cols, transpose_b);
      const auto check = [&](Framed out, const Plain& want,
                             const std::function<void(MatrixView)>& multiply) {
        multiply(out);
        CHECK(Distance(out.Result(), want) < setup.Tolerance());
      };
      Framed right(setup, Stored(b, transpose_b));
      for (const Transpose transpose_a : {Transpose::kNo, Transpose::kYes}) {
        Framed left(setup, Stored(a, transpose_a));
        check({setup, old}, mixed(2, -1, false), [&](MatrixView out) {
          MatrixProduct(2, left, transpose_a, right, transpose_b, -1, out);
        });
        check({setup, old}, mixed(1, 1, false), [&](MatrixView out) {
          MatrixProduct(1, left, transpose_a, right, transpose_b, 1, out);
        });
        check({setup, size.rows, size.cols}, ab, [&](MatrixView out) {
          MatrixProduct(1, left, transpose_a, right, transpose_b, 0, out);
        });
      }
      Framed in(setup, a);
      PackedMatrix packed;
      packed.Pack(right, transpose_b);
      check({setup, size.rows, size.cols}, ab, [&](MatrixView out) { packed.Multiply(in, out); });
      check({setup, old}, mixed(1, 1, false),
            [&](MatrixView out) { packed.Multiply(in, out, Write::kAdd); });
      check({setup, size.rows, size.cols}, mixed(1, 1, true), [&](MatrixView out) {
        packed.MultiplyAddBias(in, Framed(setup, old.Rows(0, 1)), out);
      });
    }
  }
}

TEST_CASE("on the CPU, a row's packed product has the same bits in any batch",
          "[matrix][threads][cpu]") {
  const Setup setup{GENERATE(from_range(Device::CpuTargets())), DataType::kFloat};
  const MatrixBuffer in = setup.Make(RandomPlain(23, 1200, 1));
  PackedMatrix packed;
  packed.Pack(setup.Make(RandomPlain(101, 1200, 2)), Transpose::kYes);
  MatrixBuffer alone = setup.Make(Plain(23, 101));
  for (int row = 0; row < 23; ++row)
    packed.Multiply(in.View().Rows(row, 1), alone.View().Rows(row, 1));
  const UseThreads threads(2);
  MatrixBuffer together = setup.Make(Plain(23, 101));
  packed.Multiply(in, together);
  CHECK(Plain(together) == Plain(alone));
}

TEST_CASE("a parameter's packed copies follow its changes", "[matrix]") {
  const Setup setup = GENERATE(from_range(Setups()));
  Parameter weights;
  weights.Reset(setup.Make({{1, 2}, {3, 4}}));
  const MatrixBuffer in = setup.Make({{1, 10}});
  MatrixBuffer out = in;
  weights.Transposed().Multiply(in, out);
  CHECK(Plain(out) == Plain{{21, 43}});
  const Parameter copy = weights;
  Fill(0, weights.Edit().Rows(0, 1));
  weights.Transposed().Multiply(in, out);
  CHECK(Plain(out) == Plain{{0, 43}});
  copy.Plain().Multiply(in, out);
  CHECK(Plain(out) == Plain{{31, 42}});
}

}  // namespace
}  // namespace linnet::test
