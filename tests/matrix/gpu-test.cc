// What only the GPU's back end does.
#include "support/gpu.h"

#include "linnet/matrix/backend.h"
#include "linnet/matrix/ops.h"
#include "linnet/matrix/products.h"

namespace linnet::test {
namespace {

TEST_CASE("a GPU's products are near the exact ones, by their precision", "[gpu][small]") {
  if (!HasGpu()) return;
  const Plain in = RandomPlain(GENERATE(2, 19), 301, 1);
  const Plain weights = RandomPlain(35, 301, 2, 0.1);
  const Plain bias = RandomPlain(1, 35, 3);
  const Plain want(in.rows, 35, [&](int r, int c) {
    return bias(0, c) + Sum(301, [&](int k) { return in(r, k) * weights(c, k); });
  });
  for (const Precision precision : Device::Gpu().Precisions()) {
    CAPTURE(in.rows, NameOf(precision));
    const Setup setup{Device::Gpu().At(precision), DataType::kFloat};
    const double tolerance = precision == Precision::kFp32   ? 2e-6
                             : precision == Precision::kBf16 ? 1e-2
                                                             : 3e-3;
    Framed stored(setup, weights);
    PackedMatrix packed;
    packed.Pack(stored, Transpose::kYes);
    Framed out(setup, in.rows, 35);
    packed.MultiplyAddBias(Framed(setup, in), setup.Make(bias), out);
    CHECK(Distance(out.Result(), want) < tolerance);
    MultiplyUnpacked(Framed(setup, in), stored, Transpose::kYes, setup.Make(bias), out);
    CHECK(Distance(out.Result(), want) < tolerance);
  }
}

TEST_CASE("uploads arrive whole, though their source changes and the ring comes round", "[gpu]") {
  if (!HasGpu()) return;
  const auto [rows, cols] =
      GENERATE(std::pair{3, 10'000}, std::pair{700, 1001}, std::pair{2, 1'100'000});
  const int count = 12'000'000 / (rows * cols);
  CuMatrix<float> source(rows, cols + 1, Device::Cpu());
  CuMatrix<float> all(count * rows, cols + 2, Device::Gpu());
  for (int index = 0; index < count; ++index) {
    Fill(index, source);
    Copy(source.View().Cols(1, cols), all.View().Rows(index * rows, rows).Cols(1, cols));
  }
  const CuMatrix<float> back(all.View(), Device::Cpu());
  int wrong = 0;
  for (int row = 0; row < back.NumRows(); ++row) {
    const auto values = back.HostRow(row);
    const int index = row / rows;
    wrong += values[0] == 0 && std::count(&values[1], &values[1] + cols, index) == cols ? 0 : 1;
  }
  CHECK(wrong == 0);
}

TEST_CASE("a run that comes again reads the new values, and one that differs is not replayed",
          "[gpu][small]") {
  if (!HasGpu()) return;
  CuMatrix<float> value(1, 1, Device::Gpu());
  double want = 0;
  for (const int shift : {1, 1, 1, 1, 1, 2, 1}) {
    Device::Gpu().GetBackend().RunTogether([&] {
      for (int call = 0; call < 3; ++call) ScaleAndShift(value, -1, call * shift, value);
    });
    want = shift - want;
    CHECK(ToVector<double>(value)[0] == want);
  }
}

TEST_CASE("a GPU without enough memory says how much, and what to change", "[gpu]") {
  if (!HasGpu()) return;
  CHECK_REFUSES(CuMatrix<float>(1 << 20, 1 << 20, Device::Gpu()),
                "out of GPU memory: 4194304 MB more are wanted",
                "MB are free; use smaller batches");
  CHECK(ToVector<float>(CuMatrix<float>(1, 2, Device::Gpu())) == std::vector<float>{0, 0});
}

}  // namespace
}  // namespace linnet::test
