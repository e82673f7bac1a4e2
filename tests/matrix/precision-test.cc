#include <cmath>

#include "linnet/matrix/cpu/cpu-products.h"
#include "linnet/matrix/ops/products.h"
#include "linnet/nnet/run/nnet-pass.h"
#include "support/testing.h"

namespace linnet::test {
namespace {

/// Between them they reach odd depths, partial panels, several blocks and the widened panels.
constexpr std::array<std::array<int, 3>, 6> kSizes = {
    {{1, 1, 1}, {2, 7, 19}, {5, 66, 70}, {7, 2301, 33}, {61, 131, 67}, {3, 33, 130}}};

std::vector<Device> DevicesAt(Precision precision) {
  std::vector<Device> devices;
  for (const Device device : Device::CpuTargets()) {
    if (std::ranges::count(device.Precisions(), precision) > 0)
      devices.push_back(device.At(precision));
  }
  REQUIRE(!devices.empty());
  return devices;
}

double NearestBf16(double value) {
  int exponent = 0;
  const double fraction = std::frexp(value, &exponent);
  return std::ldexp(std::round(fraction * 256), exponent - 8);
}

Plain Rounded(const Plain& m) {
  return {m.rows, m.cols, [&](int r, int c) { return NearestBf16(m(r, c)); }};
}

/// in * weights^T + bias.
Plain Affine(const Plain& in, const Plain& weights, const Plain& bias) {
  return {in.rows, weights.rows, [&](int r, int c) {
            return bias(0, c) + Sum(in.cols, [&](int k) { return in(r, k) * weights(c, k); });
          }};
}

Plain PackedAffine(Device device, const Plain& in, const Plain& weights, const Plain& bias) {
  const Setup setup{device, DataType::kFloat};
  PackedMatrix packed;
  packed.Pack(Framed(setup, weights), Transpose::kYes);
  Framed out(setup, in.rows, weights.rows);
  packed.MultiplyAddBias(Framed(setup, in), setup.Make(bias), out);
  return out.Result();
}

TEST_CASE("a bf16 product is the exact one of rounded operands, in either encoding",
          "[quantized]") {
  const auto [rows, depth, cols] = GENERATE(from_range(kSizes));
  CAPTURE(rows, depth, cols);
  const Plain in = RandomPlain(rows, depth, 1);
  const Plain weights = RandomPlain(cols, depth, 2, 0.3);
  const Plain bias = RandomPlain(1, cols, 3);
  const Plain want = Affine(Rounded(in), Rounded(weights), bias);
  for (const Device device : DevicesAt(Precision::kBf16))
    CHECK(Distance(PackedAffine(device, in, weights, bias), want) < 2e-5);

  // A CPU's device takes only one of the two, so they are also run directly.
  const bool has_avx512 = Device::CpuTargets().front().Name() == "avx512";
  const cpu::Target target = has_avx512 ? cpu::Target::kAvx512 : cpu::Target::kAvx2;
  const Setup setup = CpuFloat();
  const Plain flipped(depth, cols, [&](int r, int c) { return weights(c, r); });
  for (const auto encoding : {cpu::Encoding::kBf16Dot, cpu::Encoding::kBf16Widened}) {
    if (!cpu::HasEncoding(target, encoding)) continue;
    const cpu::Products products(target, encoding);
    for (const Transpose transpose : {Transpose::kNo, Transpose::kYes}) {
      MatrixBuffer storage;
      const ConstMatrixView packed = products.Pack(
          Framed(setup, transpose == Transpose::kYes ? weights : flipped), transpose, storage);
      Framed out(setup, rows, cols);
      products.Multiply(PackedProduct{Framed(setup, in), packed, transpose, setup.Make(bias),
                                      Write::kSet, out, Sweep::kAny});
      CHECK(Distance(out.Result(), want) < 2e-5);
    }
  }
}

TEST_CASE("a gradient's product is rounded to bf16 just where the CPU has a fast dot product",
          "[quantized]") {
  const auto [rows, depth, cols] = GENERATE(from_range(kSizes));
  const Plain a = RandomPlain(rows, depth, 1);
  const Plain b = RandomPlain(cols, depth, 2, 0.3);
  const Plain zero(1, cols);
  for (const Device device : DevicesAt(Precision::kBf16)) {
    const Setup setup{device, DataType::kFloat};
    Framed out(setup, rows, cols);
    MatrixProduct(1, Framed(setup, Plain(depth, rows, [&](int r, int c) { return a(c, r); })),
                  Transpose::kYes,
                  Framed(setup, Plain(depth, cols, [&](int r, int c) { return b(c, r); })),
                  Transpose::kNo, 0, out);
    const bool rounds =
        device.Name().starts_with("avx512") && cpu::PrefersBf16Dot(cpu::Target::kAvx512);
    const Plain want = rounds ? Affine(Rounded(a), Rounded(b), zero) : Affine(a, b, zero);
    CHECK(Distance(out.Result(), want) < 2e-5);
  }
}

TEST_CASE("an int8 product's error is that of 8-bit levels on each row's own scale",
          "[quantized]") {
  const auto [rows, depth, cols] = GENERATE(from_range(kSizes));
  const double offset = GENERATE(0, 1, -1);
  CAPTURE(rows, depth, cols, offset);
  const auto scale = [](int row) { return std::ldexp(1, row % 5 * 6 - 12); };
  const Plain a = RandomPlain(rows, depth, 1);
  const Plain b = RandomPlain(cols, depth, 2);
  const Plain in(rows, depth, [&](int r, int c) { return (a(r, c) + offset) * scale(r); });
  const Plain weights(cols, depth, [&](int r, int c) { return b(r, c) * scale(r); });
  const Plain want = Affine(in, weights, Plain(1, cols));
  // A level is 1 / 127 of the scale. Rounding errors add up as a random walk; this is 5 deviations.
  const double bound = 5 * std::sqrt(depth * (5.0 / 3) / 12) / 127;
  for (const Device device : DevicesAt(Precision::kInt8)) {
    const Plain got = PackedAffine(device, in, weights, Plain(1, cols));
    const Plain error(rows, cols,
                      [&](int r, int c) { return (got(r, c) - want(r, c)) / scale(r) / scale(c); });
    // Without VNNI, the levels must span a sum of four weights.
    const bool vnni = device.Name().starts_with("avx512") &&
                      cpu::HasEncoding(cpu::Target::kAvx512, cpu::Encoding::kInt8);
    CHECK(Distance(error, Plain(rows, cols)) < (vnni ? 1 : 4) * bound);
  }
}

TEST_CASE("an int8 product of the largest levels does not saturate", "[quantized]") {
  const double even = GENERATE(1, -1);
  const double odd = GENERATE(1, 0.5, -1);
  const Plain in(2, 64, [](int r, int c) { return r == 0 ? 1 : c % 2; });
  const Plain weights(1, 64, [&](int /*r*/, int c) { return c % 2 == 0 ? even : odd; });
  const Plain want(2, 1, [&](int r, int /*c*/) { return 32 * (r == 0 ? even + odd : odd); });
  for (const Device device : DevicesAt(Precision::kInt8))
    CHECK(Distance(PackedAffine(device, in, weights, Plain(1, 1)), want) < 64.0 / 127 * 1.01);
}

TEST_CASE("at low precision a row depends on no other, and keeps zero and NaN", "[quantized]") {
  const Precision precision = GENERATE(Precision::kBf16, Precision::kInt8);
  Plain in = RandomPlain(53, 70, 1);
  for (int c = 0; c < in.cols; ++c) in(1, c) = 0;
  const Plain weights = RandomPlain(21, 70, 2);
  const Plain bias = RandomPlain(1, 21, 3);
  for (const Device device : DevicesAt(precision)) {
    CAPTURE(device.Name());
    const Plain together = PackedAffine(device, in, weights, bias);
    CHECK(together.Rows(1, 1) == bias);
    CHECK(together.Rows(9, 1) == PackedAffine(device, in.Rows(9, 1), weights, bias));
    Plain broken = in.Rows(0, 1);
    broken(0, 69) = NAN;
    CHECK(std::isnan(PackedAffine(device, broken, weights, bias)(0, 20)));
  }
}

TEST_CASE("convolutions and attention work at each precision of each device", "[matrix]") {
  const std::string prototype =
      "<Convolution> <InputDim> 32 <Channels> 12 <KernelSize> 3 <Stride> 2 <Bands> 4 "
      "<BandKernelSize> 3 <PadLow> 1 <PadHigh> 1\n<Gelu>\n"
      "<Attention> <Heads> 2 <RotaryBase> 100\n<Convolution> <KernelSize> 2 <Groups> 2";
  const SequenceLayout layout({41, 26});
  const Plain in = RandomPlain(layout.NumRows(), 32, 1, 3);
  const auto run = [&](const Setup& setup, bool backward) {
    const Nnet nnet = setup.Init(prototype);
    NnetPass pass(nnet, {.training = backward, .keep_for_backward = backward});
    const ConstMatrixView out = pass.Forward(in.View(), layout);
    if (!backward) return Plain(out);
    Gradients none;
    MatrixBuffer in_diff = setup.Make(in);
    pass.Backward(setup.Make(RandomPlain(out.NumRows(), out.NumCols(), 2)), none, in_diff);
    return Plain(in_diff);
  };
  const bool backward = GENERATE(false, true);
  const Plain want = run({Device::Cpu(), DataType::kDouble}, backward);
  for (const Device device : Devices()) {
    for (const Precision precision : device.Precisions()) {
      if (backward && precision == Precision::kInt8) continue;
      CAPTURE(device.Name(), NameOf(precision), backward);
      const Plain got = run({device.At(precision), DataType::kFloat}, backward);
      const Plain error(want.rows, want.cols, [&](int r, int c) { return got(r, c) - want(r, c); });
      CHECK(std::sqrt(Dot(error, error) / Dot(want, want)) <
            (precision == Precision::kFp32 ? 1e-5 : 0.02));
    }
  }
}

TEST_CASE("a precision that the device lacks is refused, with those that it has", "[matrix]") {
  CHECK_REFUSES(Device::CpuTargets().back().At(Precision::kFp16), "'fp16'", "baseline has: fp32");
}

}  // namespace
}  // namespace linnet::test
