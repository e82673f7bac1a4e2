#pragma once

#include <initializer_list>
#include <span>
#include <vector>

#include "linnet/matrix/matrix-buffer.h"

namespace linnet {

/// A view's elements in row order, on the CPU.
template <typename T>
std::vector<T> ToVector(ConstMatrixView view) {
  std::vector<T> values(view.Size());
  Copy(view, ViewOf(values).Reshaped(view.NumRows(), view.NumCols()));
  return values;
}

/// A matrix of float, double or int32_t on the device chosen when it is made.
template <typename T>
class CuMatrix {
 public:
  explicit CuMatrix(Device device = Device::Default()) : CuMatrix(0, 0, device) {}
  /// All zeros.
  CuMatrix(int rows, int cols, Device device = Device::Default()) {
    SetZero(buffer_.Resize(rows, cols, TypeOf<T>(), device));
  }
  explicit CuMatrix(ConstMatrixView source, Device device = Device::Default())
      : buffer_(source, TypeOf<T>(), device) {}
  CuMatrix(std::initializer_list<std::vector<T>> rows, Device device = Device::Default())
      : CuMatrix(device) {
    for (const std::vector<T>& row : rows) AppendRows(ViewOf(row));
  }

  int NumRows() const { return buffer_.NumRows(); }
  int NumCols() const { return buffer_.NumCols(); }
  Device GetDevice() const { return View().GetDevice(); }

  /// The contents are undefined afterwards.
  MatrixView Resize(int rows, int cols) { return buffer_.Resize(rows, cols, View()); }
  /// Becomes a copy of `source`, staying on its own device.
  void Assign(ConstMatrixView source) { buffer_.Assign(source, TypeOf<T>(), GetDevice()); }
  void AppendRows(ConstMatrixView rows) { buffer_.AppendRows(rows); }

  MatrixView View() { return buffer_; }
  ConstMatrixView View() const { return buffer_; }
  operator MatrixView() { return View(); }
  operator ConstMatrixView() const { return View(); }

  MatrixBuffer& Buffer() { return buffer_; }
  MatrixBuffer TakeBuffer() && { return std::move(buffer_); }

  /// Direct access, for a matrix on the CPU.
  std::span<T> HostRow(int row) { return View().template HostRow<T>(row); }
  std::span<const T> HostRow(int row) const { return View().template HostRow<T>(row); }

 private:
  MatrixBuffer buffer_;
};

/// A vector, which operations see as a matrix of one row.
template <typename T>
class CuVector {
 public:
  explicit CuVector(Device device = Device::Default()) : CuVector(0, device) {}
  /// All zeros.
  explicit CuVector(int dim, Device device = Device::Default()) : row_(1, dim, device) {}
  explicit CuVector(const std::vector<T>& values, Device device = Device::Default())
      : row_(ViewOf(values), device) {}

  int Dim() const { return row_.NumCols(); }
  Device GetDevice() const { return row_.GetDevice(); }

  MatrixView View() { return row_; }
  ConstMatrixView View() const { return row_; }
  operator MatrixView() { return row_; }
  operator ConstMatrixView() const { return row_; }

 private:
  CuMatrix<T> row_;
};

}  // namespace linnet
