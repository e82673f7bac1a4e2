#pragma once

#include <span>

#include "linnet/base/function-ref.h"
#include "linnet/matrix/epilogue.h"
#include "linnet/matrix/matrix-buffer.h"
#include "linnet/matrix/ops/windows.h"

namespace linnet {

/// Queries that each see all the keys. Every row has its heads side by side.
struct FusedAttention {
  ConstMatrixView queries;
  ConstMatrixView packed;  // As InferenceKernels::PackHeads left it.
  int keys;
  double scale;
  MatrixView out;
  /// For each of these heads, a row of `scores` gets the last query's, before the softmax.
  std::span<const int> watched_heads;
  MatrixView scores;
};

/// `in`, `out` and any residual are dense, and have a row for each place.
struct ImageConvolution {
  Windows windows;
  ConstMatrixView in;
  ConstMatrixView filters;  // As InferenceKernels::TryPackFilters left them.
  ConstMatrixView bias;
  Epilogue epilogue;
  MatrixView out;
};

/// What a CPU offers for floats that need no backward pass. Callers have checked the shapes.
class InferenceKernels {
 public:
  virtual ~InferenceKernels() = default;

  /// Backend::Pack with a transpose, for weights that are never in memory all at once. `next_rows`
  /// fills in a few rows at a time, in order.
  virtual ConstMatrixView PackRows(int rows, int cols, FunctionRef<void(MatrixView)> next_rows,
                                   Device device, MatrixBuffer& storage) const = 0;
  /// One of the `rows` rows of weights that were packed with a transpose.
  virtual void UnpackRow(ConstMatrixView packed, int rows, int row, MatrixView out) const = 0;

  /// Lays keys and values out for Attend, with a row of `storage` for each head.
  virtual void PackHeads(ConstMatrixView keys, ConstMatrixView values, int heads,
                         MatrixBuffer& storage) const = 0;
  virtual void Attend(const FusedAttention& attention) const = 0;

  /// Lays a convolution's weights out for Convolve, if that is faster than gathering its windows.
  virtual bool TryPackFilters(const WindowShape& shape, ConstMatrixView weights,
                              MatrixBuffer& storage) const = 0;
  virtual void Convolve(const ImageConvolution& convolution) const = 0;
};

}  // namespace linnet
