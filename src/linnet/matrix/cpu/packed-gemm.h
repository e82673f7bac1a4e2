#pragma once

#include "linnet/matrix/backend.h"
#include "linnet/matrix/cpu/targets.h"

namespace linnet::cpu {

/// Products with packed weights, for one instruction set and element type.
///
/// The weights' columns are cut into panels, a few vectors wide. A panel is stored row after row,
/// the last one padded with zeros to whole vectors, so that the product reads memory in order.
struct PackedGemm {
  int panel_width;
  /// Fills panels [first, end) of `packed`, which has one row for each panel.
  void (*pack)(ConstMatrixView weights, Transpose transpose, MatrixView packed, int first, int end);
  /// Computes the columns of panels [first, end).
  void (*multiply)(const PackedProduct& product, int first, int end);
};

PackedGemm PackedGemmFor(Target target, DataType type);

}  // namespace linnet::cpu
