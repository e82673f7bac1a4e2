// The kernels that serve only inference: fused attention, and weights that are only packed.
#include <cmath>

#include "linnet/matrix/ops/attention-memory.h"
#include "linnet/matrix/ops/basic.h"
#include "linnet/matrix/ops/products.h"
#include "support/testing.h"

namespace linnet::test {
namespace {

/// A row for each query, for the head whose columns start at `first`.
Plain PlainWeights(const Plain& queries, const Plain& keys, int first, int dim, double scale) {
  Plain weights(queries.rows, keys.rows, [&](int query, int key) {
    return std::exp(
        scale * Sum(dim, [&](int c) { return queries(query, first + c) * keys(key, first + c); }));
  });
  for (int query = 0; query < weights.rows; ++query) {
    const double total = Sum(keys.rows, [&](int key) { return weights(query, key); });
    for (int key = 0; key < keys.rows; ++key) weights(query, key) /= total;
  }
  return weights;
}

TEST_CASE("kept keys and values give a softmax's weighted sum", "[matrix]") {
  const Setup setup = GENERATE(from_range(Setups(DataType::kFloat)));
  // Past a chunk of keys, and past a block of queries.
  const auto [count, keys_count, dim] =
      GENERATE(table<int, int, int>({{1, 1, 3}, {7, 300, 19}, {103, 9, 4}}));
  const Precision precision = GENERATE(Precision::kFp32, Precision::kInt8);
  const double scale = count == 7 ? -0.4 : 0.4;
  CAPTURE(setup, count, NameOf(precision));
  const Plain queries = RandomPlain(count, 2 * dim, 1, 3);
  const Plain keys = RandomPlain(keys_count, 2 * dim, 2, 2);
  const Plain values = RandomPlain(keys_count, 2 * dim, 3);
  const std::vector<Plain> weights = {PlainWeights(queries, keys, 0, dim, scale),
                                      PlainWeights(queries, keys, dim, dim, scale)};
  const Plain want(count, 2 * dim, [&, dim = dim](int query, int col) {
    return Sum(keys.rows,
               [&](int key) { return weights[col / dim](query, key) * values(key, col); });
  });

  FixedKeysAndValues memory;
  memory.Assign(Framed(setup, keys), Framed(setup, values), 2, precision);
  Framed out(setup, count, 2 * dim);
  Framed watched(setup, 1, keys_count);
  memory.Attend(Framed(setup, queries), scale, out, std::vector{1}, watched);
  const double tolerance = precision == Precision::kFp32 ? setup.Tolerance() : 2e-3;
  CHECK(Distance(out.Result(), want) < tolerance);
  CHECK(Distance(watched.Result(), weights[1].Rows(count - 1, 1)) < tolerance);
}

TEST_CASE("fused attention neither overflows nor hides NaN", "[matrix][cpu]") {
  const Setup setup{GENERATE(from_range(Device::CpuTargets())), DataType::kFloat};
  CAPTURE(setup);
  // Every product and every weight is as large as it can be.
  Plain rows(256, 64, [](int, int) { return 100; });
  const auto attend = [&](const Plain& keys) {
    FixedKeysAndValues memory;
    memory.Assign(setup.Make(keys), setup.Make(rows), 1, Precision::kInt8);
    MatrixBuffer out = setup.Make(rows.Rows(0, 1));
    memory.Attend(setup.Make(rows.Rows(0, 1)), 1, out);
    return out;
  };
  CHECK(Distance(attend(rows), rows.Rows(0, 1)) < 1e-3);
  Plain spoilt = rows;
  spoilt(200, 5) = NAN;
  CHECK(!AllFinite(attend(spoilt)));
}

TEST_CASE("a query gets the same bits alone, among others and on two threads",
          "[matrix][cpu][threads]") {
  const Setup setup{GENERATE(from_range(Device::CpuTargets())), DataType::kFloat};
  const MatrixBuffer rows = setup.Make(RandomPlain(130, 48, 1));
  FixedKeysAndValues memory;
  memory.Assign(rows, rows, 3, GENERATE(Precision::kFp32, Precision::kInt8));
  MatrixBuffer alone = rows;
  for (int row = 0; row < rows.NumRows(); ++row)
    memory.Attend(rows.View().Rows(row, 1), 0.5, alone.View().Rows(row, 1));
  const UseThreads threads(2);
  MatrixBuffer together = rows;
  memory.Attend(rows, 0.5, together);
  CHECK(Plain(together) == Plain(alone));
}

TEST_CASE("weights packed a few rows at a time multiply and unpack as the whole do",
          "[matrix][cpu]") {
  const Setup setup{GENERATE(from_range(Device::CpuTargets())), DataType::kFloat};
  const auto [precision, step] = GENERATE(table<Precision, double>(
      {{Precision::kFp32, 0}, {Precision::kBf16, 1 / 256.0}, {Precision::kInt8, 1 / 50.0}}));
  CAPTURE(setup, NameOf(precision));
  // Several panels, and several blocks of the depth.
  const MatrixBuffer weights = setup.Make(RandomPlain(70, 2101, 1));
  PackedMatrix whole;
  whole.Pack(weights, Transpose::kYes, precision);
  PackedMatrix in_parts;
  int next = 0;
  const auto next_rows = [&](MatrixView rows) {
    Copy(weights.View().Rows(std::exchange(next, next + rows.NumRows()), rows.NumRows()), rows);
  };
  in_parts.PackRows(70, 2101, next_rows, setup.device, precision);

  const MatrixBuffer in = setup.Make(RandomPlain(2, 2101, 2));
  Framed want(setup, 2, 70);
  Framed got(setup, 2, 70);
  whole.Multiply(in, want);
  in_parts.Multiply(in, got);
  CHECK(got.Result() == want.Result());
  for (const int row : {0, 33, 69}) {
    Framed unpacked(setup, 1, 2101);
    in_parts.UnpackRow(row, unpacked);
    CHECK(Distance(unpacked.Result(), weights.View().Rows(row, 1)) <= step);
  }
}

TEST_CASE("int8 sums do not overflow where inputs and weights are all at their largest",
          "[matrix][cpu]") {
  const Setup setup{GENERATE(from_range(Device::CpuTargets())), DataType::kFloat};
  // Each row has its own pattern of signs, which repeats every eight.
  const Plain weights(256, 20, [](int row, int col) { return (row >> col % 8 & 1) != 0 ? 1 : -1; });
  const Plain in(256, 20, [](int row, int col) { return row >> col % 8 & 1; });
  const MatrixBuffer stored = setup.Make(weights);
  PackedMatrix packed;
  packed.Pack(stored, Transpose::kYes, Precision::kInt8);
  Framed out(setup, 256, 256);
  packed.Multiply(setup.Make(in), out);
  const Plain want(256, 256, [&](int r, int c) {
    return Sum(20, [&](int k) { return in(r, k) * weights(c, k); });
  });
  CHECK(Distance(out.Result(), want) < 0.02);
}

}  // namespace
}  // namespace linnet::test
