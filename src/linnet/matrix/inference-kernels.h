#pragma once

#include <span>

#include "linnet/base/function-ref.h"
#include "linnet/matrix/matrix-buffer.h"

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
};

}  // namespace linnet
