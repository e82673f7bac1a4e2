#pragma once

#include <optional>

#include "linnet/matrix/ops/basic.h"

namespace linnet {

/// What follows a product and its bias, while the result is still in the cache:
/// out = scale * activation(out) + residual.
struct Epilogue {
  std::optional<Activation> activation;
  ConstMatrixView residual;  // May be empty, and then there is no scale either.
  double scale = 1;

  bool Empty() const { return !activation && residual.Empty(); }

  /// To the part of the result that starts at this row and column.
  void Apply(MatrixView part, int row = 0, int col = 0) const {
    if (activation) Activate(*activation, part, part);
    if (residual.Empty()) return;
    AddScaled(scale, part, 1, residual.Rows(row, part.NumRows()).Cols(col, part.NumCols()), part);
  }
};

}  // namespace linnet
