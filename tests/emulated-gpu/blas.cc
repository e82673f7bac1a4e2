// The calls of cuBLAS that Linnet makes, by way of OpenBLAS in double.
#include <cblas.h>
#include <cublas_v2.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <bit>

#include "threads.h"

namespace {

double Load(const void* values, int64_t index, cudaDataType type, bool tf32) {
  if (type == CUDA_R_64F) return static_cast<const double*>(values)[index];
  if (type == CUDA_R_16F) return static_cast<float>(static_cast<const half*>(values)[index]);
  if (type == CUDA_R_16BF)
    return static_cast<float>(static_cast<const nv_bfloat16*>(values)[index]);
  const float value = static_cast<const float*>(values)[index];
  return tf32 ? std::bit_cast<float>(std::bit_cast<uint32_t>(value) & ~0x1fffU) : value;
}

/// A matrix that is stored by column.
struct Stored {
  const void* data;
  cudaDataType type;
  int stride;
  int rows;
  int cols;

  std::vector<double> Dense(bool tf32 = false) const {
    std::vector<double> values;
    for (int64_t col = 0; col < cols; ++col) {
      for (int row = 0; row < rows; ++row)
        values.push_back(Load(data, col * stride + row, type, tf32));
    }
    return values;
  }
};

}  // namespace

// NOLINTBEGIN(readability-identifier-naming,readability-inconsistent-declaration-parameter-name):
// cuBLAS's.
const char* cublasGetStatusString(cublasStatus_t /*status*/) { return "the emulated GPU refused"; }
cublasStatus_t cublasCreate(cublasHandle_t* /*handle*/) { return CUBLAS_STATUS_SUCCESS; }
cublasStatus_t cublasSetStream(cublasHandle_t /*handle*/, cudaStream_t /*stream*/) {
  return CUBLAS_STATUS_SUCCESS;
}
cublasStatus_t cublasSetWorkspace(cublasHandle_t /*handle*/, void* /*memory*/, size_t /*bytes*/) {
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasGemmEx(cublasHandle_t /*handle*/, cublasOperation_t a_op,
                            cublasOperation_t b_op, int m, int n, int k, const void* alpha,
                            const void* a_data, cudaDataType a_type, int a_stride,
                            const void* b_data, cudaDataType b_type, int b_stride, const void* beta,
                            void* c_data, cudaDataType c_type, int c_stride,
                            cublasComputeType_t sums, cublasGemmAlgo_t /*algorithm*/) {
  const bool a_plain = a_op == CUBLAS_OP_N;
  const bool b_plain = b_op == CUBLAS_OP_N;
  const Stored a{a_data, a_type, a_stride, a_plain ? m : k, a_plain ? k : m};
  const Stored b{b_data, b_type, b_stride, b_plain ? k : n, b_plain ? n : k};
  const Stored c{c_data, c_type, c_stride, m, n};
  if (a.stride < a.rows || b.stride < b.rows || c.stride < c.rows)
    return CUBLAS_STATUS_INVALID_VALUE;
  const bool tf32 = sums == CUBLAS_COMPUTE_32F_FAST_TF32;
  if (a_type != b_type || (c_type == CUDA_R_64F) != (sums == CUBLAS_COMPUTE_64F) ||
      (tf32 && a_type != CUDA_R_32F))
    return CUBLAS_STATUS_NOT_SUPPORTED;
  linnet::emulated::Queue(
      [=, alpha = Load(alpha, 0, c_type, false), beta = Load(beta, 0, c_type, false)] {
        std::vector<double> out = c.Dense();
        cblas_dgemm(CblasColMajor, a_plain ? CblasNoTrans : CblasTrans,
                    b_plain ? CblasNoTrans : CblasTrans, m, n, k, alpha, a.Dense(tf32).data(),
                    a.rows, b.Dense(tf32).data(), b.rows, beta, out.data(), m);
        for (int64_t col = 0; col < n; ++col) {
          const std::span values = std::span(out).subspan(col * m, m);
          if (c.type == CUDA_R_64F) {
            std::copy(values.begin(), values.end(), static_cast<double*>(c_data) + col * c.stride);
          } else {
            std::copy(values.begin(), values.end(), static_cast<float*>(c_data) + col * c.stride);
          }
        }
      });
  return CUBLAS_STATUS_SUCCESS;
}
// NOLINTEND(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
