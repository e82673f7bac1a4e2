// In place of OpenBLAS. The runtime library's own kernels take every product of floats that is not
// scaled, so this is for the rare others.
#include "linnet/matrix/cpu/blas.h"

namespace linnet::cpu {

bool BlasIsThreadSafe() { return true; }

void BlasMultiply(const GeneralProduct& product) {
  const auto at = [](ConstMatrixView matrix, Transpose transpose, int row, int col) {
    return transpose == Transpose::kYes ? matrix.HostRow<float>(col)[row]
                                        : matrix.HostRow<float>(row)[col];
  };
  const int depth =
      product.transpose_a == Transpose::kYes ? product.a.NumRows() : product.a.NumCols();
  for (int row = 0; row < product.out.NumRows(); ++row) {
    for (int col = 0; float& out : product.out.HostRow<float>(row)) {
      double sum = 0;
      for (int k = 0; k < depth; ++k)
        sum +=
            at(product.a, product.transpose_a, row, k) * at(product.b, product.transpose_b, k, col);
      out = static_cast<float>(product.alpha * sum + (product.beta != 0 ? product.beta * out : 0));
      ++col;
    }
  }
}

}  // namespace linnet::cpu
