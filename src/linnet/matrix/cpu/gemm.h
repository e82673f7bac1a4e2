// Matrix products on the calling thread, in blocks that suit the caches.
//
// The depth is cut into blocks that depend on nothing else, and each output is summed in order
// through them. So a row's result has the same bits in any batch and on any thread.
#pragma once

#include "linnet/base/function-ref.h"
#include "linnet/matrix/cpu/gemm-format.h"
#include "linnet/matrix/epilogue.h"

namespace linnet::cpu {

/// How a right side of depth x cols is cut. Packed, it has a row for each panel of each block.
struct GemmShape {
  GemmShape(const GemmFormat& format, int depth, int cols);

  int block_depth;
  int blocks;
  int panels;
  int panel_words;
};

/// Takes each tile of a product while it is in the cache, in place of its being stored.
struct TileSink {
  FunctionRef<void(int row, int col, MatrixView tile)> take;
  /// What `take` will read, in the shape of the product. Either may be empty.
  ConstMatrixView reads[2];
};

/// out = op(left) * op(right), plus `bias` in each row if there is one, or plus `out` under
/// Write::kAdd.
struct Gemm {
  ConstMatrixView left;
  Transpose transpose_left;
  ConstMatrixView right;
  Transpose transpose_right;
  bool right_is_packed;  // If not, it is packed on the way, a panel at a time.
  ConstMatrixView bias;
  Write write;
  MatrixView out;
  const TileSink* sink = nullptr;  // Only if the depth is one block.
  const Epilogue* epilogue = nullptr;

  int Depth() const { return transpose_left == Transpose::kYes ? left.NumRows() : left.NumCols(); }
};

struct Range {
  int first;
  int end;
};

void PackPanels(const GemmFormat& format, ConstMatrixView right, Transpose transpose, Range panels,
                MatrixView packed);

/// Computes some rows and panels of the output.
void MultiplyPart(const GemmFormat& format, const Gemm& gemm, Range rows, Range panels);

}  // namespace linnet::cpu
