// Each precision has a file, so that they compile side by side.
#include "linnet/matrix/cuda/loop-kernel.cuh"

namespace linnet::cuda {

std::span<const LoopKernel> Fp32LoopKernels(int gates, bool backward) {
  return Fp32Loops::For(gates, backward);
}

}  // namespace linnet::cuda
