// The shared kernels on CUDA threads.
#include "linnet/matrix/cuda/cuda-kernels.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "linnet/base/random.h"
#include "linnet/matrix/kernels/list.h"

#define LINNET_KERNEL __device__ __forceinline__
#define LINNET_UNROLL _Pragma("unroll")

namespace linnet::cuda {
namespace {

constexpr int kWarp = 32;
constexpr unsigned kWholeWarp = 0xffffffff;
constexpr int kBlockThreads = 256;
constexpr int kMostColumnBlocks = 65535;  // The limit of a grid's second dimension.

template <typename T>
LINNET_KERNEL T Select(bool condition, T yes, T no) {
  return condition ? yes : no;
}
template <typename T>
LINNET_KERNEL T Max(T a, T b) {
  return a > b ? a : b;
}
template <typename T>
LINNET_KERNEL T Abs(T x) {
  return std::abs(x);
}
template <typename T>
LINNET_KERNEL T Sqrt(T x) {
  return std::sqrt(x);
}
template <typename T>
LINNET_KERNEL T Exp(T x) {
  return std::exp(x);
}
template <typename T>
LINNET_KERNEL T Log(T x) {
  return std::log(x);
}
template <typename T>
LINNET_KERNEL T Tanh(T x) {
  return std::tanh(x);
}
template <typename T>
LINNET_KERNEL T Sigmoid(T x) {
  return 1 / (1 + std::exp(-x));
}

#include "linnet/matrix/kernels/row-inl.h"

/// `count` threads take a row, a column each at a time. For a Cooperative kernel they are one warp.
template <typename T>
struct ThreadTeam : RowOwner<T> {
  using Value = T;

  struct Piece {
    int first;
    int size;

    LINNET_KERNEL T Load(const T* row) const { return row[first]; }
    LINNET_KERNEL void Store(T value, T* row) const { row[first] = value; }
    LINNET_KERNEL T Or(T value, T /*fill*/) const { return value; }
  };

  int rank;
  int count;

  LINNET_KERNEL Strided<Piece> Over(int size) const { return {rank, count, size}; }
  LINNET_KERNEL Strided<int> Each(int size) const { return {rank, count, size}; }
  LINNET_KERNEL static T Sum(T value) {
    for (int lane = kWarp / 2; lane > 0; lane /= 2)
      value += __shfl_xor_sync(kWholeWarp, value, lane);
    return value;
  }
  LINNET_KERNEL static T Max(T value) {
    for (int lane = kWarp / 2; lane > 0; lane /= 2) {
      value = cuda::Max(value, __shfl_xor_sync(kWholeWarp, value, lane));
    }
    return value;
  }
  LINNET_KERNEL bool Leads() const { return rank == 0; }
  LINNET_KERNEL static void Sync() { __syncwarp(); }
};

#include "linnet/matrix/kernels/all-inl.h"

/// A block's x dimension runs along a row, in whole warps, and its y dimension down the rows.
template <typename Args, typename T>
__global__ void __launch_bounds__(kBlockThreads) RunRows(Args args, int rows, int cols) {
  const unsigned row = blockIdx.x * blockDim.y + threadIdx.y;
  if (row >= static_cast<unsigned>(rows)) return;
  Run(args, ThreadTeam<T>{{static_cast<int>(row), cols},
                          static_cast<int>(blockIdx.y * blockDim.x + threadIdx.x),
                          static_cast<int>(gridDim.y * blockDim.x)});
}

constexpr int CeilDiv(int a, int b) { return (a - 1) / b + 1; }

template <typename Args, typename T>
cudaError_t Launch(const KernelCall& call, cudaStream_t stream) {
  const int team = std::is_base_of_v<kernels::Cooperative, Args> ? kWarp : call.cols;
  const int across = CeilDiv(std::min(team, kBlockThreads), kWarp) * kWarp;
  const int down = kBlockThreads / across;
  const cudaLaunchConfig_t config{
      .gridDim = dim3(CeilDiv(call.rows, down), std::min(CeilDiv(team, across), kMostColumnBlocks)),
      .blockDim = dim3(across, down),
      .stream = stream};
  return cudaLaunchKernelEx(&config, RunRows<Args, T>, *static_cast<const Args*>(call.args),
                            call.rows, call.cols);
}

template <typename T, typename... Kernels>
cudaError_t LaunchFrom(kernels::List<Kernels...> /*list*/, const KernelCall& call,
                       cudaStream_t stream) {
  static constexpr cudaError_t (*kTable[])(const KernelCall&,
                                           cudaStream_t) = {&Launch<Kernels, T>...};
  return kTable[call.kernel](call, stream);
}

}  // namespace

cudaError_t LaunchKernel(const KernelCall& call, cudaStream_t stream) {
  return call.type == DataType::kFloat ? LaunchFrom<float>(kernels::All(), call, stream)
                                       : LaunchFrom<double>(kernels::All(), call, stream);
}

cudaError_t LoadKernels() {
  cudaFuncAttributes attributes{};
  return cudaFuncGetAttributes(&attributes, RunRows<kernels::RowDots, float>);
}

}  // namespace linnet::cuda
