// The products that cuBLAS is too slow to start for, or has no kernel for.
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

/// Of the operand after any transposition.
template <typename T>
LINNET_KERNEL T ElementOf(const Gemm::Operand& matrix, Precision precision, int64_t batch, int row,
                          int col) {
  const int64_t stored_row = batch * matrix.batch_rows + (matrix.transposed ? col : row);
  const int64_t index = stored_row * matrix.stride + (matrix.transposed ? row : col);
  if (!matrix.narrow) return static_cast<const T*>(matrix.data)[index];
  return precision == Precision::kFp16
             ? static_cast<float>(static_cast<const half*>(matrix.data)[index])
             : static_cast<float>(static_cast<const nv_bfloat16*>(matrix.data)[index]);
}

/// A thread for each output.
template <typename T>
__global__ void __launch_bounds__(kBlockThreads)
    MultiplyPlainly(const __grid_constant__ Gemm gemm) {
  const int64_t index = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  const auto col = static_cast<int>(index % gemm.cols);
  const auto row = static_cast<int>(index / gemm.cols % gemm.rows);
  const int64_t batch = index / gemm.cols / gemm.rows;
  if (batch >= gemm.batches) return;
  const int depth = gemm.a.transposed ? gemm.a.rows : gemm.a.cols;
  T sum = 0;
  for (int k = 0; k < depth; ++k) {
    sum += ElementOf<T>(gemm.a, gemm.precision, batch, row, k) *
           ElementOf<T>(gemm.b, gemm.precision, batch, k, col);
  }
  T& out = static_cast<T*>(gemm.out)[(batch * gemm.out_batch_rows + row) * gemm.out_stride + col];
  sum *= T(gemm.alpha);
  if (gemm.beta != 0) sum += T(gemm.beta) * out;
  if (gemm.bias != nullptr) sum += static_cast<const T*>(gemm.bias)[col];
  out = gemm.relu && sum < 0 ? 0 : sum;
}

}  // namespace

cudaError_t StartPlainProduct(const Gemm& gemm, cudaStream_t stream) {
  const int64_t outputs = int64_t{gemm.batches} * gemm.rows * gemm.cols;
  return Launch(gemm.type == DataType::kDouble ? MultiplyPlainly<double> : MultiplyPlainly<float>,
                static_cast<unsigned>((outputs - 1) / kBlockThreads + 1), kBlockThreads, stream,
                gemm);
}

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
