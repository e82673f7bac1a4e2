#pragma once

#include <optional>

#include "linnet/matrix/ops/basic.h"

namespace linnet {

/// What follows a product and its bias, while the result is still in the cache:
/// out = scale * curve(out) + residual.
struct Epilogue {
  std::optional<Curve> curve;
  ConstMatrixView residual;  // May be empty, and then there is no scale either.
  double scale = 1;

  bool Empty() const { return !curve && residual.Empty(); }

  /// To the part of the result that starts at this row and column.
  void Apply(MatrixView part, int row = 0, int col = 0) const {
    if (curve) ApplyCurve(*curve, part, part);
    if (residual.Empty()) return;
    AddScaled(scale, part, 1, residual.Rows(row, part.NumRows()).Cols(col, part.NumCols()), part);
  }
};

}  // namespace linnet
