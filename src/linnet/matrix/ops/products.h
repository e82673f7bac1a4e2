#pragma once

#include <atomic>
#include <optional>

#include "linnet/base/function-ref.h"
#include "linnet/matrix/epilogue.h"
#include "linnet/matrix/matrix-buffer.h"

namespace linnet {

/// out = alpha * op(a) * op(b) + beta * out. With beta 0, `out` is not read.
void MatrixProduct(double alpha, ConstMatrixView a, Transpose transpose_a, ConstMatrixView b,
                   Transpose transpose_b, double beta, MatrixView out);

/// out = in * op(weights) + bias in each row, for weights that change too often to be packed. An
/// empty bias is zero.
void MultiplyUnpacked(ConstMatrixView in, ConstMatrixView weights, Transpose transpose,
                      ConstMatrixView bias, MatrixView out);

/// Matrices of one shape, one below the other: the rows from `first` on of each block of `height`.
struct MatrixStack {
  MatrixView blocks;
  int height;
  int first;
  int rows;

  int Count() const { return blocks.NumRows() / height; }
  MatrixView Top() const { return blocks.Rows(0, height).Rows(first, rows); }
};

/// out = op(a) * op(b), or that added to it, for each matrix of the stacks.
void StackedProducts(const MatrixStack& a, Transpose transpose_a, const MatrixStack& b,
                     Transpose transpose_b, Write write, const MatrixStack& out);

/// A matrix laid out for repeated use as the right side of a product. On the CPU each row of the
/// result is summed in one order, so it does not depend on the other rows or on the threads.
class PackedMatrix {
 public:
  /// Stands for op(weights) from now on. Unless it then StandsAlone(), the weights must stay alive.
  /// They must be packed again when they change. A CPU that has `precision` multiplies at that,
  /// whatever its device's.
  void Pack(ConstMatrixView weights, Transpose transpose, std::optional<Precision> precision = {});
  /// Pack with a transpose, on a CPU, for float weights that `next_rows` gives a few rows at a
  /// time.
  void PackRows(int rows, int cols, FunctionRef<void(MatrixView)> next_rows, Device device,
                Precision precision);
  /// A row of float weights that were packed with a transpose on a CPU, as packing has rounded it.
  void UnpackRow(int row, MatrixView out) const;
  /// The memory that a product reads.
  int64_t Bytes() const { return packed_.Size() * SizeOf(packed_.Type()); }
  bool StandsAlone() const { return storage_.NumRows() > 0 && !packed_.GetDevice().IsGpu(); }
  /// The weights as they were given, unless it StandsAlone().
  ConstMatrixView Original() const { return original_; }

  /// out = in * this.
  void Multiply(ConstMatrixView in, MatrixView out, Write write = Write::kSet) const;
  /// out = in * this + bias in each row. An empty bias is zero.
  void MultiplyAddBias(ConstMatrixView in, ConstMatrixView bias, MatrixView out,
                       const Epilogue& epilogue = {}) const;

 private:
  void Run(ConstMatrixView in, ConstMatrixView bias, Write write, MatrixView out,
           const Epilogue* epilogue) const;

  Backend* backend_ = nullptr;  // It may be of another precision than the weights' device.
  MatrixBuffer storage_;
  ConstMatrixView packed_;
  ConstMatrixView original_;
  Transpose transpose_ = Transpose::kNo;
  int rows_ = 0;
  int cols_ = 0;
  mutable std::atomic<unsigned> calls_ = 0;
};

}  // namespace linnet
