#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>

#include "linnet/base/error.h"
#include "linnet/matrix/data-type.h"
#include "linnet/matrix/device.h"

namespace linnet {

enum class Transpose : bool { kNo, kYes };

/// Whether an operation replaces its output or adds to it.
enum class Write : bool { kSet, kAdd };

/// A window on row-major memory that it does not own. A vector is a view of one row.
template <typename Byte>
class BasicView {
  template <typename T>
  using Element = std::conditional_t<std::is_const_v<Byte>, const T, T>;

 public:
  BasicView() = default;
  BasicView(Byte* data, int rows, int cols, int64_t stride, DataType type, Device device)
      : data_(data), stride_(stride), device_(device), rows_(rows), cols_(cols), type_(type) {}

  /// A writable view is also a read-only one.
  template <typename Writable>
    requires std::is_same_v<const Writable, Byte>
  BasicView(BasicView<Writable> other)
      : BasicView(other.Data(), other.NumRows(), other.NumCols(), other.Stride(), other.Type(),
                  other.GetDevice()) {}

  int NumRows() const { return rows_; }
  int NumCols() const { return cols_; }
  int64_t Size() const { return int64_t{rows_} * cols_; }
  bool Empty() const { return rows_ == 0 || cols_ == 0; }
  /// Elements from one row to the next.
  int64_t Stride() const { return stride_; }
  bool IsDense() const { return stride_ == cols_ || rows_ <= 1; }
  DataType Type() const { return type_; }
  Device GetDevice() const { return device_; }
  Byte* Data() const { return data_; }

  BasicView Rows(int first, int count) const {
    Require(first >= 0 && count >= 0 && count <= rows_ - first,
            "cannot take {} rows from row {} of {}", count, first, rows_);
    return {At(first * stride_), count, cols_, stride_, type_, device_};
  }

  BasicView Cols(int first, int count) const {
    Require(first >= 0 && count >= 0 && count <= cols_ - first,
            "cannot take {} columns from column {} of {}", count, first, cols_);
    return {At(first), rows_, count, stride_, type_, device_};
  }

  /// The same elements of a dense view, in rows of another length.
  BasicView Reshaped(int rows, int cols) const {
    Require(IsDense() && rows >= 0 && cols >= 0 && int64_t{rows} * cols == Size(),
            "cannot see a {} x {} matrix of stride {} as {} x {}", rows_, cols_, stride_, rows,
            cols);
    return {data_, rows, cols, cols, type_, device_};
  }

  /// The elements of one row, which must be on the CPU.
  template <typename T>
  std::span<Element<T>> HostRow(int row) const {
    Require(type_ == TypeOf<T>(), "cannot read a {} matrix as {}", NameOf(type_),
            NameOf(TypeOf<T>()));
    Require(!device_.IsGpu(), "a matrix on the GPU must be copied to the CPU to be read");
    return {reinterpret_cast<Element<T>*>(Rows(row, 1).data_), static_cast<size_t>(cols_)};
  }

 private:
  /// An empty view may have no memory.
  Byte* At(int64_t element) const {
    return data_ != nullptr ? data_ + element * SizeOf(type_) : nullptr;
  }

  Byte* data_ = nullptr;
  int64_t stride_ = 0;
  Device device_;
  int rows_ = 0;
  int cols_ = 0;
  DataType type_ = DataType::kFloat;
};

using MatrixView = BasicView<std::byte>;
using ConstMatrixView = BasicView<const std::byte>;

/// A one-row view of a contiguous container on the CPU.
template <typename Container>
auto ViewOf(Container& values) {
  auto* data = values.data();
  using T = std::remove_pointer_t<decltype(data)>;
  using Byte = std::conditional_t<std::is_const_v<T>, const std::byte, std::byte>;
  const auto size = static_cast<int>(values.size());
  return BasicView<Byte>(reinterpret_cast<Byte*>(data), 1, size, size,
                         TypeOf<std::remove_const_t<T>>(), Device::Cpu());
}

/// Copies between views of one shape, from any device to any other, converting the elements.
void Copy(ConstMatrixView from, MatrixView to);
void SetZero(MatrixView out);

}  // namespace linnet
