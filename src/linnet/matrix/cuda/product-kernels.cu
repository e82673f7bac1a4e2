// The products that cuBLAS is too slow to start for.
#include "linnet/matrix/cuda/shared-kernels.cuh"

namespace linnet::cuda {
namespace {

constexpr int kBlockThreads = 256;

/// By one warp. Several loads are under way at once, because their delay is nearly all the time.
LINNET_KERNEL float Dot(const float* a, const float* b, int size) {
  float sum = 0;
#pragma unroll 8
  for (int k = threadIdx.x; k < size; k += kWarp) sum += a[k] * b[k];
  return CooperativeTeam<ThreadTeam<float>, kWarp>::Sum(sum);
}

/// A warp for each output.
__global__ void __launch_bounds__(kBlockThreads)
    MultiplyFewRows(const __grid_constant__ FewRowsProduct call) {
  const int col = blockIdx.x * blockDim.y + threadIdx.y;
  if (col >= call.cols) return;
  float* out = call.out + blockIdx.y * call.out_stride + col;
  const float start = call.bias != nullptr ? call.bias[col] : 0;
  const float sum = Dot(call.in + blockIdx.y * call.in_stride,
                        call.weights + col * call.weights_stride, call.inner);
  if (threadIdx.x == 0) *out = (call.add ? *out : start) + sum;
}

/// A block for each cell of each stream, and in it a warp for each gate's two products.
template <int kGates>
__global__ void __launch_bounds__(2 * kGates * kWarp)
    RunFrame(const __grid_constant__ FrameCall call) {
  __shared__ float sums[2][kGates];
  const int unit = blockIdx.x;
  const int stream = blockIdx.y;
  const int64_t own = int64_t{stream} * call.cells + unit;
  const bool recurrent = threadIdx.y >= kGates;
  const int gate = threadIdx.y % kGates;
  const int64_t row = int64_t{gate} * call.cells + unit;
  const auto or_zero = [](const float* values, int64_t index) {
    return values != nullptr ? values[index] : 0;
  };
  Unit<float> u{};
  u.previous_output = or_zero(call.previous_output, own);
  u.previous_state = or_zero(call.previous_state, own);
  for (int k = 0; k < 3; ++k) u.peephole[k] = or_zero(call.peepholes, k * call.cells + unit);

  float sum = or_zero(recurrent ? call.recurrent_bias : call.input_bias, row);
  if (!recurrent) {
    sum +=
        Dot(call.in + stream * call.in_stride, call.input_weights + row * call.inputs, call.inputs);
  } else if (call.previous_output != nullptr) {
    sum += Dot(call.previous_output + (own - unit), call.recurrent_weights + row * call.cells,
               call.cells);
  }
  if (threadIdx.x == 0) sums[recurrent ? 1 : 0][gate] = sum;
  __syncthreads();
  if (threadIdx.x > 0 || threadIdx.y > 0) return;

  for (int k = 0; k < kGates; ++k) {
    u.gate[k] = sums[0][k];
    u.recurrent[k] = sums[1][k];
  }
  const float out = WithEquations<kGates>(
      call.cell, [&](auto equations) { return equations.Forward(call.cell, u); });
  call.out[stream * call.out_stride + unit] = out;
  if (call.next_output != nullptr) call.next_output[own] = out;
  if (call.next_state != nullptr) call.next_state[own] = u.state;
}

}  // namespace

cudaError_t Start(const FewRowsProduct& call, cudaStream_t stream) {
  constexpr int kWarps = kBlockThreads / kWarp;
  return Launch(MultiplyFewRows, dim3(CeilDiv(call.cols, kWarps), call.rows), dim3(kWarp, kWarps),
                stream, call);
}

cudaError_t Start(const FrameCall& call, cudaStream_t stream) {
  const int gates = call.cell.NumGates();
  return Launch(gates == 1   ? RunFrame<1>
                : gates == 3 ? RunFrame<3>
                             : RunFrame<4>,
                dim3(call.cells, call.streams), dim3(kWarp, 2 * gates), stream, call);
}

}  // namespace linnet::cuda
