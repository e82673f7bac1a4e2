// These return CUDA's status in place of throwing, because nvcc cannot compile fmt 9's checks.
#pragma once

#include <cuda_runtime.h>

#include "linnet/matrix/kernels/call.h"

namespace linnet::cuda {

/// Queues the call on the stream.
cudaError_t LaunchKernel(const KernelCall& call, cudaStream_t stream);

/// Fails unless the module holds code that the current GPU can run.
cudaError_t LoadKernels();

}  // namespace linnet::cuda
