#include "linnet/matrix/ops/products.h"

#include "linnet/matrix/inference-kernels.h"
#include "linnet/matrix/ops/basic.h"
#include "linnet/matrix/ops/launch.h"

namespace linnet {
namespace {

/// Returns the size of the dimension that the product sums over.
int CheckFactors(const Operation& op, ConstMatrixView a, Transpose transpose_a, ConstMatrixView b,
                 Transpose transpose_b, ConstMatrixView out) {
  const auto check = [&](ConstMatrixView view, Transpose transpose, int height, int width) {
    if (transpose == Transpose::kYes) std::swap(height, width);
    op.In(view, height, width);
  };
  const int inner = transpose_a == Transpose::kYes ? a.NumRows() : a.NumCols();
  check(a, transpose_a, out.NumRows(), inner);
  check(b, transpose_b, inner, out.NumCols());
  return inner;
}

}  // namespace

void StackedProducts(const MatrixStack& a, Transpose transpose_a, const MatrixStack& b,
                     Transpose transpose_b, Write write, const MatrixStack& out) {
  const Operation op("StackedProducts", out.blocks);
  const int inner = CheckFactors(op, a.Top(), transpose_a, b.Top(), transpose_b, out.Top());
  Require(inner > 0 && a.Count() == out.Count() && b.Count() == out.Count(),
          "StackedProducts: found {} and {} matrices of depth {}, expected {} that are not empty",
          a.Count(), b.Count(), inner, out.Count());
  op.Multiply(GeneralProduct{1,
                             a.Top(),
                             transpose_a,
                             b.Top(),
                             transpose_b,
                             write == Write::kAdd ? 1.0 : 0.0,
                             out.Top(),
                             {},
                             {out.Count(), a.height, b.height, out.height}});
}

void MatrixProduct(double alpha, ConstMatrixView a, Transpose transpose_a, ConstMatrixView b,
                   Transpose transpose_b, double beta, MatrixView out) {
  const Operation op("MatrixProduct", out);
  const int inner = CheckFactors(op, a, transpose_a, b, transpose_b, out);
  if (inner > 0) {
    op.Multiply(GeneralProduct{alpha, a, transpose_a, b, transpose_b, beta, out});
  } else if (beta == 0) {
    SetZero(out);
  } else {
    ScaleAndShift(out, beta, 0, out);
  }
}

void MultiplyUnpacked(ConstMatrixView in, ConstMatrixView weights, Transpose transpose,
                      ConstMatrixView bias, MatrixView out) {
  const Operation op("MatrixProduct", weights);
  const bool transposed = transpose == Transpose::kYes;
  const int cols = transposed ? weights.NumRows() : weights.NumCols();
  op.In(in, in.NumRows(), transposed ? weights.NumCols() : weights.NumRows());
  op.Out(out, in.NumRows(), cols);
  if (!bias.Empty()) op.In(bias, 1, cols);
  op.Multiply(GeneralProduct{1, in, Transpose::kNo, weights, transpose, 0, out, bias});
}

void PackedMatrix::Pack(ConstMatrixView weights, Transpose transpose,
                        std::optional<Precision> precision) {
  Require(!weights.Empty() && weights.Type() != DataType::kInt32,
          "Pack: found a {} x {} {} matrix, expected float or double weights", weights.NumRows(),
          weights.NumCols(), NameOf(weights.Type()));
  const ProfileScope scope("Pack", weights.GetDevice());
  backend_ = &weights.GetDevice().GetBackend().Preferring(precision);
  packed_ = backend_->Pack(weights, transpose, storage_);
  original_ = weights;
  transpose_ = transpose;
  rows_ = weights.NumRows();
  cols_ = weights.NumCols();
  if (transpose == Transpose::kYes) std::swap(rows_, cols_);
}

void PackedMatrix::PackRows(int rows, int cols, FunctionRef<void(MatrixView)> next_rows,
                            Device device, Precision precision) {
  backend_ = &device.GetBackend().Preferring(precision);
  packed_ = backend_->Inference()->PackRows(rows, cols, next_rows, device, storage_);
  original_ = {};
  transpose_ = Transpose::kYes;
  rows_ = cols;
  cols_ = rows;
}

void PackedMatrix::UnpackRow(int row, MatrixView out) const {
  Require(StandsAlone() && transpose_ == Transpose::kYes && row >= 0 && row < cols_,
          "UnpackRow: found row {}, expected one of {} that are packed on a CPU", row, cols_);
  Operation("UnpackRow", packed_).Out(out, 1, rows_);
  backend_->Inference()->UnpackRow(packed_, cols_, row, out);
}

void PackedMatrix::Multiply(ConstMatrixView in, MatrixView out, Write write) const {
  Run(in, {}, write, out, nullptr);
}

void PackedMatrix::MultiplyAddBias(ConstMatrixView in, ConstMatrixView bias, MatrixView out,
                                   const Epilogue& epilogue) const {
  Run(in, bias, Write::kSet, out, epilogue.Empty() ? nullptr : &epilogue);
}

void PackedMatrix::Run(ConstMatrixView in, ConstMatrixView bias, Write write, MatrixView out,
                       const Epilogue* epilogue) const {
  const Operation op("PackedProduct", packed_);
  op.In(in, in.NumRows(), rows_);
  op.Out(out, in.NumRows(), cols_);
  if (!bias.Empty()) op.In(bias, 1, cols_);
  // Each call turns round, so that it starts on the weights that are still in the cache.
  constexpr int64_t kLargeBytes = 1 << 20;
  Sweep sweep = Sweep::kAny;
  if (Bytes() > kLargeBytes)
    sweep = calls_.fetch_add(1, std::memory_order_relaxed) % 2 == 0 ? Sweep::kUp : Sweep::kDown;
  const PackedProduct product{in,  packed_, transpose_, bias,    write,
                              out, sweep,   original_,  epilogue};
  if (out.Empty()) return;
  const ProfileScope scope("PackedProduct", out.GetDevice());
  backend_->Multiply(product);
}

}  // namespace linnet
