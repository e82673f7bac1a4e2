#pragma once

#include <cublasLt.h>

#include "linnet/matrix/cuda/commands.h"

namespace linnet::cuda {

/// Products through cuBLASLt. Its choice of kernel follows from the shapes and the card, and never
/// from timings, so results repeat.
class Blas {
 public:
  Blas();

  /// At bf16 and fp16, the operands must be narrow.
  void Start(const Gemm& gemm, cudaStream_t stream);

 private:
  void StartOwnKernel(const Gemm& gemm, cudaStream_t stream);

  bool has_used_own_kernel_ = false;
  cublasLtHandle_t handle_ = nullptr;
  void* workspace_ = nullptr;
};

}  // namespace linnet::cuda
