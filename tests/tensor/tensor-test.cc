#include <cmath>

#include "linnet/matrix/ops/basic.h"
#include "support/tensors.h"

namespace linnet::test {
namespace {

using Rows = std::vector<std::vector<int>>;

TEST_CASE("tensors of each type are built from values and read back", "[tensor]") {
  ON_EACH_DEVICE;
  CHECK(Tensor::Of(3.5F).Shape().empty());
  CHECK(Tensor::Of(3.5).As<int>() == 3);
  CHECK(Tensor::Of(std::vector{true, false}).ToVector<bool>() == std::vector{true, false});
  const std::vector<int8_t> bytes = {-128, 0, 127};
  CHECK(Tensor::Of(std::span(bytes)).Type() == DType::kInt8);
  CHECK(Tensor::Of(bytes).ToVector<double>() == std::vector<double>{-128, 0, 127});
  const Rows rows = {{3, 1, 4}, {1, 5, 0}};
  for (int code = 1; code < static_cast<int>(DType::kQUInt8); ++code) {
    const Tensor tensor = Tensor::Of(rows).To(static_cast<DType>(code));
    CHECK(tensor.Type() == static_cast<DType>(code));
    CHECK(tensor.As<Rows>() == rows);
    CHECK(tensor.To(DType::kBool).As<Rows>() == Rows{{1, 1, 1}, {1, 1, 0}});
    for (int index = 0; const Tensor& row : tensor.Unbind())
      CHECK(row.ToVector<int>() == rows[index++]);
  }
  CHECK_REFUSES(Tensor::Of(Rows{{1, 2}, {3}}), "1 values", "expected 2");
  CHECK_REFUSES(Tensor().Sum(), "undefined");
  CHECK_REFUSES(Tensor::Zeros({1 << 20, 1 << 20}), "at most");

  const Tensor tensor = Tensor::Of({1, 2});
  const std::vector handles = {tensor};
  tensor.SetData(Tensor::Of(2.5));
  CHECK(handles[0].Type() == DType::kFloat64);
  CHECK(handles[0].As<double>() == 2.5);
}

TEST_CASE("16-bit floats round to the nearest, ties to even", "[tensor]") {
  ON_EACH_DEVICE;
  const auto through = [](DType type, std::initializer_list<double> values) {
    return Tensor::Of(values).To(type).ToVector<double>();
  };
  CHECK(
      through(DType::kFloat16,
              {2049, 2051, 65519, 65520, -HUGE_VAL, 0x1p-24, 0x1p-25, 0x1.8p-24, 0.1}) ==
      std::vector<double>{2048, 2052, 65504, HUGE_VAL, -HUGE_VAL, 0x1p-24, 0, 0x1p-23, 0x1.998p-4});
  CHECK(through(DType::kBFloat16, {257, 259, -1e39, 0x1.fep127}) ==
        std::vector<double>{256, 260, -HUGE_VAL, 0x1.fep127});
  CHECK(std::isnan(through(DType::kFloat16, {NAN})[0]));
}

TEST_CASE("64-bit integers stay exact", "[tensor]") {
  ON_EACH_DEVICE;
  constexpr int64_t kLarge = (int64_t{1} << 60) + 1;
  const Tensor tensor = Tensor::Of({kLarge - 1, kLarge, int64_t{-3}});
  CHECK((tensor + 2).IndexSelect(0, {1, -1}).ToVector<int64_t>() == Sizes{kLarge + 2, -1});
  CHECK(tensor.Max().As<int64_t>() == kLarge);
  CHECK(tensor.Sum().As<int64_t>() == 2 * kLarge - 4);
  CHECK((Tensor::Of(uint8_t{200}) < 300).As<bool>());
}

TEST_CASE("a tensor and a matrix share their memory", "[tensor]") {
  ON_EACH_DEVICE;
  auto matrix = std::make_unique<CuMatrix<float>>(2, 3);
  Tensor tensor(*matrix);
  Fill(2, *matrix);
  tensor[1] += 1;
  CHECK(Plain(matrix->View()) == Plain{{2, 2, 2}, {3, 3, 3}});
  CHECK(tensor.AsMatrix().Data() == matrix->View().Data());
  matrix.reset();
  CHECK(Plain(tensor.Narrow(1, 1, 2).AsMatrix()) == Plain{{2, 2}, {3, 3}});
}

TEST_CASE("shapes, strides, views and elements", "[tensor]") {
  ON_EACH_DEVICE;
  const Tensor tensor = Tensor::Range(24).View({2, 3, 4});
  CHECK(tensor.Strides() == Sizes{12, 4, 1});
  CHECK(tensor.Reshape({-1, 6}).Shape() == Sizes{4, 6});
  CHECK(tensor.Unsqueeze(-2).Unsqueeze(0).Shape() == Sizes{1, 2, 3, 1, 4});
  CHECK(tensor.Unsqueeze(1).Unsqueeze(0).Squeeze() == tensor);
  CHECK(tensor.Permute({2, 0, 1}).At<int>({3, 1, -1}) == 23);
  CHECK(tensor[0].Transpose().Reshape({-1}).Narrow(0, 0, 4) == Tensor::Of({0, 4, 8, 1}));
  tensor.Select(2, 1).CopyFrom(-1);
  CHECK(tensor.At<int>({1, 2, 1}) == -1);
  CHECK_REFUSES(tensor.At<int>({1, 2}), "2 indices", "expected 3");
  CHECK_REFUSES(tensor[2], "index 2", "size is 2");
  CHECK_REFUSES(tensor.View({5, -1}), "(2, 3, 4)", "(5, -1)");
  CHECK_REFUSES(tensor.Transpose().View({-1}), "Reshape");
  CHECK_REFUSES(Tensor::Of({1}).Expand({3}).CopyFrom(2), "expanded");

  const Tensor run = Tensor::Range(4);
  run.Narrow(0, 1, 3).CopyFrom(run.Narrow(0, 0, 3));
  CHECK(run == Tensor::Of({0, 0, 1, 2}));
}

TEST_CASE("arithmetic, comparisons and logic", "[tensor]") {
  ON_EACH_DEVICE;
  Tensor digits = Tensor::Of({3, 1, 4, 1, 5});
  const Tensor view = digits.View({5});
  digits += 1;
  digits *= 2;
  digits -= 1;
  CHECK(view == Tensor::Of({7, 3, 9, 3, 11}));
  CHECK(Near(2 / Tensor::Of({0.2, 0.1}), Tensor::Of({10, 20})));
  CHECK(10 - digits * digits == Tensor::Of({-39, 1, -71, 1, -111}));
  CHECK((-digits).Type() == DType::kInt32);
  CHECK((digits / 2).Type() == DType::kFloat32);
  CHECK_REFUSES(digits /= 2, "float32", "int32");
  CHECK(Where(digits > 3, digits, -1) == Tensor::Of({7, -1, 9, -1, 11}));
  CHECK(Stack({digits <= 7, digits >= 9, Ne(digits, 3)}).As<Rows>() ==
        Rows{{1, 1, 0, 1, 0}, {0, 0, 1, 0, 1}, {1, 0, 1, 0, 1}});
  CHECK(Eq(Tensor::Of(0.1F), 0.1).As<bool>());
  CHECK(Stack({(digits > 10).Any(), (digits > 10).All(), (digits > 11).Any(),
               (digits > 2).All()}) == Tensor::Of({1, 0, 0, 1}));
  CHECK(std::isinf(Tensor::Of(89.0F).Exp().As<double>()));
  CHECK(Near(Tensor::Full({3'000'000}, 0.1).Mean(), Tensor::Of(0.1), 1e-7));
}

TEST_CASE("equality, closeness and broadcasting", "[tensor]") {
  ON_EACH_DEVICE;
  CHECK(Tensor::Of({3.14}) != Tensor::Of(3.14));
  CHECK(Tensor::Of({3.14}) == Tensor::Of({3.14}));
  CHECK(AllClose(Tensor::Of({100.5, HUGE_VAL}), Tensor::Of({100.0, HUGE_VAL}), 0.006, 0));
  CHECK_FALSE(AllClose(Tensor::Of(100.5), Tensor::Of(100.0), 0.004, 0.05));
  CHECK_FALSE(AllClose(Tensor::Of(1.0), Tensor::Of(HUGE_VAL)));
  CHECK(Tensor::Of({{10.0}, {20.0}}) + Tensor::Of({1, 2, 3}) ==
        Tensor::Of({{11, 12, 13}, {21, 22, 23}}));
  CHECK_REFUSES(Tensor::Zeros({4}) + Tensor::Zeros({5}), "(4)", "(5)", "broadcast");
}

TEST_CASE("joining, cutting, maxima, Einstein sums and upsampling", "[tensor]") {
  ON_EACH_DEVICE;
  const Tensor a = Tensor::Of({{7, 2, 3}, {4, 5, 6}}).To(GENERATE(DType::kInt32, DType::kFloat32));
  CHECK(Cat({a, a.Narrow(1, 0, 1)}, -1).As<Rows>() == Rows{{7, 2, 3, 7}, {4, 5, 6, 4}});
  CHECK(Stack(a.Unbind(), 1) == a.Transpose());
  CHECK(Stack({a, a}, 2).Shape() == Sizes{2, 3, 2});
  CHECK_REFUSES(Cat({a, a.Transpose()}), "(3, 2)", "(2, 3)");
  const std::vector<Tensor> chunks = Tensor::Range(10).Chunk(3);
  REQUIRE(chunks.size() == 3);
  CHECK(Sizes{chunks[0].Size(0), chunks[1].Size(0), chunks[2].Size(0)} == Sizes{4, 4, 2});
  CHECK(OneHot(Tensor::Of({2, 0}), 3).As<Rows>() == Rows{{0, 0, 1}, {1, 0, 0}});
  CHECK(a.ArgMax() == Tensor::Of(0));
  CHECK(a.ArgMax(0) == Tensor::Of({0, 1, 1}));
  CHECK(a.ArgMax(-1) == Tensor::Of({0, 2}));
  CHECK(a.Max(1, true) == Tensor::Of({{7}, {6}}));
  CHECK(Einsum("i,i->i", {a[0], a[1]}) == Tensor::Of({28, 10, 18}));
  CHECK(Einsum("ij->ji", {a}) == a.Transpose());
  CHECK(Einsum("ij->", {a}) == Tensor::Of(27));
  CHECK(Einsum("ik, jk", {a, a}).As<Rows>() == Rows{{62, 56}, {56, 77}});
  CHECK(Einsum("ii", {Matmul(a, a.Transpose())}) == Tensor::Of(139));
  CHECK(Einsum("ij,ik,k->j", {a, a, a[0]}) == Tensor::Of({658, 404, 522}));
  CHECK_REFUSES(Einsum("ij,jk->ik", {a, a}), "'j'", "3 and 2");
  CHECK(UpsampleLinear(a.Unsqueeze(-1), 2) == Stack({a, a}, -1));
  CHECK(UpsampleLinear(Tensor::Of({0, 4}), 4) == Tensor::Of({0, 1, 3, 4}));
  CHECK(UpsampleLinear(Tensor::Of({0, 4}), 3, /*align_corners=*/true) == Tensor::Of({0, 2, 4}));
}

TEST_CASE("quantizing rounds and saturates", "[tensor]") {
  ON_EACH_DEVICE;
  const Tensor bytes = Tensor::Of({-1.0F, 0.0F, 1.0F, 2.0F, 120.0F, 0.42F}).Quantize(0.1, 10);
  CHECK(bytes.Type() == DType::kQUInt8);
  CHECK(Near(bytes.Dequantize(), Tensor::Of({-1.0, 0.0, 1.0, 2.0, 24.5, 0.4})));
  CHECK(Near(bytes.View({2, 3}).Transpose().Contiguous()[1].To(DType::kFloat64),
             Tensor::Of({0.0, 24.5})));
  CHECK_REFUSES(bytes + 1, "Dequantize");
}

TEST_CASE("unscaling raises a flag that stays", "[tensor]") {
  ON_EACH_DEVICE;
  const Tensor flag = Tensor::Zeros({1});
  const auto unscaled = [&](float second) {
    Tensor gradient = Tensor::Of({second == 20 ? 10.0F : 1.0F, second});
    UnscaleAndCheck(gradient, flag, 0.1);
    return gradient;
  };
  CHECK(Near(unscaled(20), Tensor::Of({1, 2})));
  CHECK(flag.As<int>() == 0);
  CHECK(Near(unscaled(HUGE_VALF), Tensor::Of({0.1, HUGE_VAL})));
  CHECK(flag.As<int>() == 1);
  unscaled(20);
  CHECK(flag.As<int>() == 1);
}

TEST_CASE("tensors move between devices, and out to a fitting buffer only", "[tensor]") {
  const Device device = GENERATE(from_range(Devices()));
  const Tensor moved = Tensor::Of<int8_t>({1, 2, 3}).To(device);
  CHECK(moved.GetDevice() == device);
  CHECK(moved.To(Device::Cpu()).GetDevice() == Device::Cpu());
  std::vector<int8_t> right(3);
  std::vector<float> wrong(3);
  moved.CopyTo(std::span(right));
  CHECK(right == std::vector<int8_t>{1, 2, 3});
  CHECK_REFUSES(moved.CopyTo(std::span(wrong)), "3 float32", "3 int8");
  CHECK_REFUSES(moved.CopyTo(std::span(right).first(2)), "2 int8", "3 int8");
  if (device.IsGpu()) CHECK_REFUSES(moved + Tensor::Of({1}), "one device");
}

TEST_CASE("dense, packed and sparse layouts", "[tensor]") {
  ON_EACH_DEVICE;
  const Tensor dense = RandomTensor({301, 70}, 1, DType::kFloat32);
  const Tensor packed = dense.ToPacked();
  CHECK(dense.GetLayout() == Layout::kDense);
  CHECK(packed.GetLayout() == Layout::kPacked);
  CHECK(packed.ToDense() == dense);
  const Tensor in = RandomTensor({2, 3, 301}, 2, DType::kFloat32);
  CHECK(Near(Matmul(in, packed), Matmul(in, dense), 1e-4));
  CHECK_REFUSES(packed + 1, "packed", "ToDense");

  const Tensor posteriors = Tensor::Of({{0.0, 0.25, 0.75}, {1.0, 0.0, 0.0}});
  const Tensor sparse = posteriors.ToSparse();
  CHECK(sparse.GetLayout() == Layout::kSparse);
  CHECK(sparse.SparsePositions().As<Rows>() == Rows{{0, 1}, {0, 2}, {1, 0}});
  CHECK(sparse.SparseValues() == Tensor::Of({0.25, 0.75, 1.0}));
  CHECK(sparse.ToDense() == posteriors);
  CHECK(Tensor::Sparse(Tensor::Of({{1}, {1}}), Tensor::Of({2, 3}), {3}).ToDense() ==
        Tensor::Of({0, 5, 0}));
  CHECK(Tensor::Zeros({2, 2}).ToSparse().ToDense() == Tensor::Zeros({2, 2}));
}

}  // namespace
}  // namespace linnet::test
