#pragma once

#include <cublasLt.h>
#include <cuda_runtime_api.h>

#include "linnet/base/error.h"

namespace linnet::cuda {

inline void Check(cudaError_t status, const char* action) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // Otherwise the next launch would report it again.
  throw Error("CUDA failed to {}: {}", action, cudaGetErrorString(status));
}

inline void Check(cublasStatus_t status, const char* action) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  throw Error("cuBLAS failed to {}: {}", action, cublasLtGetStatusString(status));
}

}  // namespace linnet::cuda
