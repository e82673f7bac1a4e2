// Each precision has a file, so that they compile side by side.
#include "linnet/matrix/cuda/loop-kernel.cuh"

namespace linnet::cuda {

std::span<const LoopKernel> Fp16LoopKernels(int gates, bool backward) {
  return NarrowLoops<half>::For(gates, backward);
}

}  // namespace linnet::cuda
