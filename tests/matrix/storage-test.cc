#include <array>

#include "linnet/matrix/caching-allocator.h"
#include "linnet/matrix/ops/basic.h"
#include "linnet/matrix/profile.h"
#include "support/gpu.h"

namespace linnet::test {
namespace {

TEST_CASE("values survive a copy between any two devices and types", "[matrix]") {
  const Setup from = GENERATE(from_range(Setups()));
  const Setup to = GENERATE(from_range(Setups()));
  CAPTURE(from, to);
  const Plain values = RandomPlain(5, 19, 1);
  Framed target(to, 5, 19);
  Copy(Framed(from, values), target);
  CHECK(target.Result() == values);
  SetZero(target);
  CHECK(target.Result() == Plain(5, 19));
}

TEMPLATE_TEST_CASE("matrices and vectors own their values, and views share them", "[matrix]", float,
                   double) {
  const Device device = GENERATE(from_range(Devices()));
  CuMatrix<TestType> matrix({{1, 2, 3}, {4, 5, 6}}, device);
  const CuMatrix<TestType> copy = matrix;
  Fill(9, matrix.View().Rows(1, 1).Cols(1, 2));
  matrix.AppendRows(matrix.View().Rows(0, 1));
  CHECK(Plain(matrix.View()) == Plain{{1, 2, 3}, {4, 9, 9}, {1, 2, 3}});
  CHECK(Plain(copy.View().Reshaped(3, 2)) == Plain{{1, 2}, {3, 4}, {5, 6}});
  CHECK(copy.GetDevice() == device);

  CuVector<TestType> vector(3, device);
  AddColumnSums(copy, vector);
  CHECK(ToVector<TestType>(vector) == std::vector<TestType>{5, 7, 9});
}

TEST_CASE("views of another shape, type or device are refused", "[matrix]") {
  CuMatrix<float> a(2, 3);
  CHECK_REFUSES(Add(CuMatrix<float>(3, 2), a), "3 x 2", "expected 2 x 3");
  CHECK_REFUSES(Add(CuMatrix<double>(2, 3), a), "double", "float");
  CHECK_REFUSES(a.View().Rows(1, 2), "2 rows from row 1 of 2");
  CHECK_REFUSES(a.View().Cols(0, 2).Reshaped(1, 4), "stride 3");
  CHECK_REFUSES(CuMatrix<float>(-1, 3), "-1 x 3");
  for (const Device other : Devices()) {
    if (other != a.GetDevice()) CHECK_REFUSES(Add(CuMatrix<float>(2, 3, other), a), other.Name());
  }
}

TEST_CASE("the caching allocator reuses blocks, and gives them up when memory is short",
          "[matrix]") {
  std::array<std::byte, 8> blocks{};
  int acquired = 0;
  int live = 0;
  CachingAllocator allocator(
      [&](int64_t) { return live < 2 ? (++live, &blocks.at(acquired++)) : nullptr; },
      [&](std::byte*) { --live; });
  std::byte* first = allocator.Allocate(100'000);
  allocator.Free(first, 100'000);
  CHECK(allocator.Allocate(99'000) == first);
  std::byte* second = allocator.Allocate(99'000);
  CHECK(second != first);
  CHECK(allocator.Allocate(10) == nullptr);
  allocator.Free(second, 99'000);
  CHECK(allocator.Allocate(200'000) == &blocks[2]);
  CHECK(live == 2);
}

TEST_CASE("one binary serves every device choice, and can time each operation", "[matrix]") {
  const bool has_gpu = Devices().back().IsGpu();
  CHECK_FALSE(Device::Select("no").IsGpu());
  CHECK(Device::Select("optional").IsGpu() == has_gpu);
  CHECK_REFUSES(Device::Select("maybe"), "'maybe'", "no, optional, yes or wait");
  for (const char* choice : {"yes", "wait"}) {
    // With a driver but no usable GPU, these two are errors.
    const std::string error = ErrorOf([&] { CHECK(Device::Select(choice).IsGpu() == has_gpu); });
    CHECK((error == "no error" || (!has_gpu && Mentions(error, {"no usable GPU"}))));
  }
  CuMatrix<float> matrix(3, 3, Device::Select("optional"));
  SetProfiling(GENERATE(Profiling::kSampled, Profiling::kExact));
  for (int call = 0; call < 17; ++call) Activate(BasicActivation::kTanh, matrix, matrix);
  SetProfiling(Profiling::kOff);
  CHECK(Mentions(ProfileReport(), {"Tanh", " 17 "}));
}

TEST_CASE("the other tests include a GPU", "[gpu]") { CHECK(Devices().back().IsGpu()); }

}  // namespace
}  // namespace linnet::test
