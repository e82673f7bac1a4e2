// What only the GPU's back end does.
#include "support/gpu.h"

#include "linnet/matrix/backend.h"
#include "linnet/matrix/ops/basic.h"
#include "linnet/matrix/ops/products.h"

namespace linnet::test {
namespace {

TEST_CASE("a GPU's products are near the exact ones, by their precision", "[gpu][small][product]") {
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

/// Random operations on a few matrices and on parts of them, with uploads between.
void Stir(std::vector<CuMatrix<float>>& matrices, uint64_t seed) {
  Random random(seed);
  for (int step = 0; step < 40; ++step) {
    std::vector<int> order = {0, 1, 2, 3, 4};
    random.Shuffle(order);
    const int size = random.Below(3) == 0 ? 7 : 12;
    const auto part = [&](int index) {
      return matrices[order[index]].View().Rows(12 - size, size).Cols(12 - size, size);
    };
    const auto transpose = [&] { return static_cast<Transpose>(random.Below(2)); };
    switch (random.Below(8)) {
      case 0: Copy(part(0), part(1)); break;
      case 1: Copy(RandomPlain(size, size, random.Bits()).View(), part(0)); break;
      case 2: AddColumnSums(part(0), part(1).Rows(0, 1)); break;
      case 3:
      case 4: Activate(BasicActivation::kTanh, part(0), part(random.Below(2))); break;
      default: MatrixProduct(0.3, part(0), transpose(), part(1), Transpose::kNo, 0.5, part(2));
    }
  }
}

TEST_CASE("operations give the same bits one by one, planned together, and as a graph",
          "[gpu][small]") {
  const Precision precision = GENERATE(Precision::kFp32, Precision::kFp16);
  const int seed = GENERATE(range(0, 12));
  CAPTURE(NameOf(precision), seed);
  const Device device = Device::Gpu().At(precision);
  std::vector matrices(5, CuMatrix<float>(12, 12, device));
  const auto result_of = [&](const std::function<void()>& work) {
    for (int index = 0; auto& matrix : matrices) Copy(RandomPlain(12, 12, index++).View(), matrix);
    work();
    std::vector<Plain> values;
    for (const auto& matrix : matrices) values.emplace_back(matrix.View());
    return values;
  };
  const auto stir = [&] { Stir(matrices, seed); };
  const std::vector<Plain> alone = result_of(stir);
  for (int sighting = 0; sighting < 4; ++sighting)
    CHECK(result_of([&] { device.GetBackend().RunTogether(stir); }) == alone);
}

TEST_CASE("a 16-bit product's operand is rounded once, by the kernel that writes it",
          "[.emulated]") {
  const Device device = Device::Gpu().At(Precision::kBf16);
  std::vector m(3, CuMatrix<float>(8, 8, device));
  const emulated::Counts counts = CountsOf([&] {
    device.GetBackend().RunTogether([&] {
      Activate(BasicActivation::kSigmoid, m[0], m[0]);
      MatrixProduct(1, m[0], Transpose::kNo, m[0], Transpose::kNo, 0, m[1]);
      MatrixProduct(1, m[0], Transpose::kYes, m[0], Transpose::kNo, 0, m[2]);
    });
  });
  CHECK(counts.kernels == 1);
  CHECK(ToVector<float>(m[2]) == std::vector(64, 8 * 0.5F * 0.5F));
}

TEST_CASE("products that cuBLAS has no kernel for are made all the same", "[.emulated]") {
  const Precision precision = GENERATE(Precision::kFp32, Precision::kBf16, Precision::kFp16);
  const Device device = Device::Gpu().At(precision);
  const auto stirred = [&] {
    std::vector matrices(5, CuMatrix<float>(12, 12, device));
    for (int index = 0; auto& matrix : matrices) Copy(RandomPlain(12, 12, index++).View(), matrix);
    Stir(matrices, 1);
    MultiplyUnpacked(matrices[0], matrices[1], Transpose::kYes, matrices[2].View().Rows(0, 1),
                     matrices[3]);
    return Plain(matrices[3].View());
  };
  const Plain want = stirred();
  const UseSetting fault("LINNET_EMULATED_FAULT", "no-products");
  const UseSetting lenient("LINNET_REQUIRE_GPU", "0");
  CHECK(Distance(stirred(), want) < (precision == Precision::kFp32 ? 1e-5 : 1e-2));
}

TEST_CASE("the emulator catches a kernel that writes past its matrix", "[.emulated]") {
  CuMatrix<float> matrix(1, 128, Device::Gpu());
  Fill(1, MatrixView(matrix.View().Data(), 1, 129, 129, DataType::kFloat, Device::Gpu()));
  CHECK_REFUSES(ToVector<float>(matrix), "CUDA failed to finish its work");
}

TEST_CASE("the emulator catches an upload that is not waited for", "[.emulated]") {
  const Plain values = RandomPlain(300, 300, 1);
  const auto arrives = [&] {
    return Plain(MatrixBuffer(values.View(), DataType::kDouble, Device::Gpu()).View()) == values;
  };
  CHECK(arrives());
  const UseSetting fault("LINNET_EMULATED_FAULT", "no-waits");
  CHECK_FALSE(arrives());
}

TEST_CASE("a GPU without enough memory says how much, and what to change", "[gpu]") {
  CHECK_REFUSES(CuMatrix<float>(1 << 20, 1 << 20, Device::Gpu()),
                "out of GPU memory: 4194304 MB more are wanted",
                "MB are free; use smaller batches");
  CHECK(ToVector<float>(CuMatrix<float>(1, 2, Device::Gpu())) == std::vector<float>{0, 0});
}

}  // namespace
}  // namespace linnet::test
