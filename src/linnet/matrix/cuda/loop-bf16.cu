// Each precision has a file, so that they compile side by side.
#include "linnet/matrix/cuda/loop-kernel.cuh"

namespace linnet::cuda {

std::span<const LoopKernel> Bf16LoopKernels(int gates, bool backward) {
  return NarrowLoops<nv_bfloat16>::For(gates, backward);
}

}  // namespace linnet::cuda
