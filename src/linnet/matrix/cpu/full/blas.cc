#include "linnet/matrix/cpu/blas.h"

#include <cblas.h>

#include <mutex>

namespace linnet::cpu {
namespace {

CBLAS_TRANSPOSE Flag(Transpose transpose) {
  return transpose == Transpose::kYes ? CblasTrans : CblasNoTrans;
}

template <typename T>
void Call(auto gemm, const GeneralProduct& p) {
  const int inner = p.transpose_a == Transpose::kYes ? p.a.NumRows() : p.a.NumCols();
  gemm(CblasRowMajor, Flag(p.transpose_a), Flag(p.transpose_b), p.out.NumRows(), p.out.NumCols(),
       inner, static_cast<T>(p.alpha), reinterpret_cast<const T*>(p.a.Data()),
       static_cast<int>(p.a.Stride()), reinterpret_cast<const T*>(p.b.Data()),
       static_cast<int>(p.b.Stride()), static_cast<T>(p.beta), reinterpret_cast<T*>(p.out.Data()),
       static_cast<int>(p.out.Stride()));
}

}  // namespace

bool BlasIsThreadSafe() { return openblas_get_parallel() != OPENBLAS_SEQUENTIAL; }

void BlasMultiply(const GeneralProduct& product) {
  static std::once_flag held;
  std::call_once(held, openblas_set_num_threads, 1);
  // OpenBLAS's serial build may hand one work buffer to two threads, which corrupts both products.
  static std::mutex mutex;
  std::unique_lock lock(mutex, std::defer_lock);
  if (!BlasIsThreadSafe()) lock.lock();
  if (product.out.Type() == DataType::kFloat) {
    Call<float>(cblas_sgemm, product);
  } else {
    Call<double>(cblas_dgemm, product);
  }
}

}  // namespace linnet::cpu
