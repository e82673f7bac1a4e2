#include "support/testing.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "linnet/base/text.h"
#include "linnet/base/thread-pool.h"

namespace linnet::test {
namespace {

constexpr double kFrameValue = -777;

}  // namespace

Plain::Plain(int rows, int cols, const std::function<double(int, int)>& element)
    : Plain(rows, cols) {
  for (int row = 0; row < rows; ++row) {
    for (int col = 0; col < cols; ++col) (*this)(row, col) = element(row, col);
  }
}

Plain::Plain(std::initializer_list<std::vector<double>> row_list)
    : Plain(CuMatrix<double>(row_list, Device::Cpu()).View()) {}

Plain::Plain(ConstMatrixView view)
    : rows(view.NumRows()), cols(view.NumCols()), values(ToVector<double>(view)) {}

std::ostream& operator<<(std::ostream& out, const Plain& matrix) {
  out << matrix.rows << " x " << matrix.cols << ":";
  for (size_t i = 0; i < std::min<size_t>(matrix.values.size(), 40); ++i)
    out << ' ' << matrix.values[i];
  return out;
}

Plain RandomPlain(int rows, int cols, uint64_t seed, double scale) {
  Random random(seed);
  return {rows, cols, [&](int, int) { return static_cast<float>(random.Uniform(-scale, scale)); }};
}

double Sum(int count, const std::function<double(int)>& term) {
  double sum = 0;
  for (int i = 0; i < count; ++i) sum += term(i);
  return sum;
}

double Dot(const Plain& a, const Plain& b) {
  return Sum(a.rows * a.cols, [&](int i) { return a.values[i] * b.values.at(i); });
}

double Distance(const Plain& got, const Plain& want) {
  constexpr double kFar = std::numeric_limits<double>::infinity();
  if (got.rows != want.rows || got.cols != want.cols) return kFar;
  double worst = 0;
  for (size_t i = 0; i < got.values.size(); ++i) {
    const double distance =
        std::abs(got.values[i] - want.values[i]) / (1 + std::abs(want.values[i]));
    if (std::isnan(distance)) return kFar;
    worst = std::max(worst, distance);
  }
  return worst;
}

Nnet Setup::Init(const std::string& prototype, uint64_t seed) const {
  Input input(prototype, "");
  Nnet nnet = ModelFile(input, ModelFile::Kind::kPrototype, [] { return 8000.0F; })
                  .Finish({.seed = seed}, device)
                  .nnet;
  nnet.MoveTo(device, type);
  return nnet;
}

std::ostream& operator<<(std::ostream& out, const Setup& setup) {
  return out << setup.device.Name() << ", " << NameOf(setup.type);
}

std::vector<Device> Devices() {
  if (std::getenv("LINNET_TEST_ONLY_GPU") != nullptr) return {Device::Gpu()};
  std::vector<Device> devices = Device::CpuTargets();
  if (const Device gpu = Device::Select("optional"); gpu.IsGpu()) devices.push_back(gpu);
  return devices;
}

std::vector<Setup> Setups(DataType type) {
  std::vector<Setup> setups;
  for (const Device device : Devices()) setups.push_back({device, type});
  return setups;
}

std::vector<Setup> Setups() {
  std::vector<Setup> setups = Setups(DataType::kFloat);
  std::ranges::copy(Setups(DataType::kDouble), std::back_inserter(setups));
  return setups;
}

Framed::Framed(const Setup& setup, const Plain& values)
    : frame_(setup.Make(
          Plain(values.rows + 2, values.cols + 2, [](int, int) { return kFrameValue; }))) {
  Copy(values.View(), View());
}

Framed::Framed(const Setup& setup, int rows, int cols)
    : Framed(setup, Plain(rows, cols, [](int, int) { return std::nan(""); })) {}

Plain Framed::Result() {
  Plain inside = View();
  const Plain all = frame_;
  REQUIRE(std::ranges::count(all.values, kFrameValue) ==
          std::ssize(all.values) - std::ssize(inside.values));
  return inside;
}

std::string ErrorOf(const std::function<void()>& work) {
  try {
    work();
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

bool Mentions(const std::string& text, std::initializer_list<std::string_view> pieces) {
  return std::ranges::all_of(
      pieces, [&](std::string_view piece) { return text.find(piece) != std::string::npos; });
}

std::string Words(const std::string& text) { return Join(Split(text), " "); }

UseThreads::UseThreads(int count) { SetNumThreads(count); }
UseThreads::~UseThreads() { SetNumThreads(1); }

}  // namespace linnet::test
