#pragma once

#if __has_include(<catch2/catch_all.hpp>)
#include <catch2/catch_all.hpp>
#else
#include <catch2/catch.hpp>
#endif

#include <functional>
#include <ostream>
#include <string>
#include <vector>

#include "linnet/model/model.h"

namespace linnet::test {

/// A matrix for plain reference code.
struct Plain {
  Plain(int rows, int cols) : rows(rows), cols(cols), values(static_cast<size_t>(rows) * cols) {}
  Plain(int rows, int cols, const std::function<double(int, int)>& element);
  Plain(std::initializer_list<std::vector<double>> row_list);
  Plain(ConstMatrixView view);
  Plain(MatrixView view) : Plain(ConstMatrixView(view)) {}
  Plain(const MatrixBuffer& buffer) : Plain(buffer.View()) {}

  double& operator()(int row, int col) { return values.at(static_cast<size_t>(row) * cols + col); }
  double operator()(int row, int col) const {
    return values.at(static_cast<size_t>(row) * cols + col);
  }
  ConstMatrixView View() const { return ViewOf(values).Reshaped(rows, cols); }
  Plain Rows(int first, int count) const { return View().Rows(first, count); }
  bool operator==(const Plain&) const = default;

  int rows;
  int cols;
  std::vector<double> values;
};

std::ostream& operator<<(std::ostream& out, const Plain& matrix);

/// Values between -scale and scale that a float holds exactly.
Plain RandomPlain(int rows, int cols, uint64_t seed, double scale = 1);
/// The sum of `term(0)` to `term(count - 1)`.
double Sum(int count, const std::function<double(int)>& term);
double Dot(const Plain& a, const Plain& b);
/// The greatest |got - want| / (1 + |want|). Infinite if the shapes differ or a value is NaN.
double Distance(const Plain& got, const Plain& want);

/// A device and an element type.
struct Setup {
  Device device;
  DataType type;

  double Tolerance() const { return type == DataType::kFloat ? 2e-5 : 1e-11; }
  MatrixBuffer Make(const Plain& values) const { return {values.View(), type, device}; }
  Nnet Init(const std::string& prototype, uint64_t seed = 1) const;
};

std::ostream& operator<<(std::ostream& out, const Setup& setup);

/// Each CPU target, and the GPU if there is one. Under LINNET_TEST_ONLY_GPU, the GPU alone.
std::vector<Device> Devices();
/// Each device, in float and in double.
std::vector<Setup> Setups();
std::vector<Setup> Setups(DataType type);
inline Setup CpuFloat() { return {Device::Cpu(), DataType::kFloat}; }

/// A matrix inside a larger one, so that it is strided, unaligned, and shows stray writes.
class Framed {
 public:
  Framed(const Setup& setup, const Plain& values);
  /// Filled with NaN, which shows if an operation reads what it should only write.
  Framed(const Setup& setup, int rows, int cols);

  operator MatrixView() { return View(); }
  operator ConstMatrixView() { return View(); }
  MatrixView View() {
    return frame_.View().Rows(1, frame_.NumRows() - 2).Cols(1, frame_.NumCols() - 2);
  }
  /// Fails the test if the frame was touched.
  Plain Result();

 private:
  MatrixBuffer frame_;
};

/// The message of the Error that `work` throws, or "no error".
std::string ErrorOf(const std::function<void()>& work);

/// Whether the text holds every one of the pieces.
bool Mentions(const std::string& text, std::initializer_list<std::string_view> pieces);

/// The text with one space between its words.
std::string Words(const std::string& text);

/// The values' bytes, one after another.
template <typename... T>
std::string Raw(T... values) {
  return (std::string(reinterpret_cast<const char*>(&values), sizeof(values)) + ...);
}

class UseThreads {
 public:
  explicit UseThreads(int count);
  ~UseThreads();
};

}  // namespace linnet::test

/// Checks that the statement throws an Error that holds all the given strings.
#define CHECK_REFUSES(statement, ...)                                                \
  {                                                                                  \
    const std::string message = ::linnet::test::ErrorOf([&] { (void)(statement); }); \
    INFO(message);                                                                   \
    CHECK(::linnet::test::Mentions(message, {__VA_ARGS__}));                         \
  }
