#pragma once

#include <memory>

#include "linnet/matrix/view.h"

namespace linnet {

/// Owns a dense matrix of any element type. It keeps its memory when it shrinks, so a buffer that
/// is used again at each step soon stops allocating.
class MatrixBuffer {
 public:
  MatrixBuffer() = default;
  /// A copy of `source`, converted and moved as asked.
  MatrixBuffer(ConstMatrixView source, DataType type, Device device);
  /// Takes a dense view as it is, and keeps `owner` alive for it.
  MatrixBuffer(const std::shared_ptr<void>& owner, MatrixView view);
  MatrixBuffer(const MatrixBuffer& other);
  MatrixBuffer(MatrixBuffer&& other) noexcept;
  MatrixBuffer& operator=(MatrixBuffer other) noexcept;
  ~MatrixBuffer() = default;

  /// The contents are undefined afterwards, unless nothing changed.
  MatrixView Resize(int rows, int cols, DataType type, Device device);
  /// Takes the type and device from `like`.
  MatrixView Resize(int rows, int cols, ConstMatrixView like) {
    return Resize(rows, cols, like.Type(), like.GetDevice());
  }
  MatrixView ResizeLike(ConstMatrixView like) {
    return Resize(like.NumRows(), like.NumCols(), like);
  }
  /// Becomes a copy of `source`, converted and moved as asked.
  MatrixView Assign(ConstMatrixView source, DataType type, Device device);
  MatrixView Assign(ConstMatrixView source) {
    return Assign(source, source.Type(), source.GetDevice());
  }
  /// Grows by a copy of `rows`. The buffer must already have its type and device.
  void AppendRows(ConstMatrixView rows);

  int NumRows() const { return view_.NumRows(); }
  int NumCols() const { return view_.NumCols(); }
  MatrixView View() { return view_; }
  ConstMatrixView View() const { return view_; }
  operator MatrixView() { return view_; }
  operator ConstMatrixView() const { return view_; }
  /// Keeps the present memory alive, even if the buffer moves to other memory.
  std::shared_ptr<void> Owner() const { return memory_; }

 private:
  void Reallocate(int64_t bytes, Device device);

  std::shared_ptr<std::byte> memory_;
  int64_t capacity_ = 0;  // In bytes.
  MatrixView view_;
};

}  // namespace linnet
