// The shared kernels on CUDA threads.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <numbers>
#include <type_traits>

#include "linnet/base/random.h"
#include "linnet/matrix/cuda/hardware.cuh"
#include "linnet/matrix/cuda/launchers.h"
#include "linnet/matrix/kernels/list.h"

#define LINNET_KERNEL __device__ __forceinline__
#define LINNET_UNROLL _Pragma("unroll")

namespace linnet::cuda {

inline constexpr int kWarp = 32;

LINNET_KERNEL auto Select(bool condition, auto yes, auto no) { return condition ? yes : no; }
LINNET_KERNEL auto Max(auto a, auto b) { return a > b ? a : b; }
LINNET_KERNEL auto Abs(auto x) { return std::abs(x); }
LINNET_KERNEL auto Sqrt(auto x) { return std::sqrt(x); }
LINNET_KERNEL auto Exp(auto x) { return std::exp(x); }
LINNET_KERNEL auto Log(auto x) { return std::log(x); }
LINNET_KERNEL auto Erf(auto x) { return std::erf(x); }
LINNET_KERNEL auto Tanh(auto x) { return std::tanh(x); }
LINNET_KERNEL double Sigmoid(double x) { return 1 / (1 + std::exp(-x)); }
/// Within 2e-7. IEEE division would put a branch on the time loop's critical path.
LINNET_KERNEL float Sigmoid(float x) { return __fdividef(1, 1 + __expf(-x)); }

#include "linnet/matrix/cuda/quad-inl.cuh"
#include "linnet/matrix/kernels/row-inl.h"

/// Combines a value of each of kCount threads, a warp or a block, in a fixed order.
template <int kCount, typename V, typename Combine>
LINNET_KERNEL V Reduce(V value, Combine combine) {
  for (int lane = kWarp / 2; lane > 0; lane /= 2)
    value = combine(value, __shfl_xor_sync(~0U, value, lane));
  if constexpr (kCount > kWarp) {
    __shared__ V of_warp[kCount / kWarp];
    __syncthreads();  // The last call's values may still be wanted.
    if (threadIdx.x % kWarp == 0) of_warp[threadIdx.x / kWarp] = value;
    __syncthreads();
    value = of_warp[0];
    for (int warp = 1; warp < kCount / kWarp; ++warp) value = combine(value, of_warp[warp]);
  }
  return value;
}

/// `count` threads take a row, a column each at a time.
template <typename T>
struct ThreadTeam : RowOwner<T> {
  using Value = T;
  static constexpr int kLanes = 1;

  struct Piece {
    int first;
    int size;
    LINNET_KERNEL T Load(const T* row) const { return row[first]; }
    template <typename Stored>
    LINNET_KERNEL void Store(T value, Stored* row) const {
      row[first] = Stored(value);
    }
    LINNET_KERNEL T Or(T value, T /*fill*/) const { return value; }
  };

  int rank;
  int count;

  LINNET_KERNEL Strided<Piece> Over(int size) const { return {rank, count, size}; }
  LINNET_KERNEL Strided<int> Each(int size) const { return {rank, count, size}; }
};

/// The same with four columns each at a time, which keeps far more bytes in flight. Every operand's
/// rows must be whole, aligned Quads.
struct QuadTeam : RowOwner<float> {
  using Value = Quad;
  static constexpr int kLanes = 4;

  struct Piece {
    int first;
    int size;
    LINNET_KERNEL Quad Load(const float* row) const {
      return *reinterpret_cast<const Quad*>(row + first);
    }
    template <typename Stored>
    LINNET_KERNEL void Store(Quad value, Stored* row) const {
      struct alignas(kLanes * sizeof(Stored)) Four {
        Stored lanes[kLanes];
      };
      const float* v = value.lanes;
      *reinterpret_cast<Four*>(row +
                               first) = {{Stored(v[0]), Stored(v[1]), Stored(v[2]), Stored(v[3])}};
    }
    LINNET_KERNEL Quad Or(Quad value, float /*fill*/) const { return value; }
  };

  int rank;
  int count;

  LINNET_KERNEL Strided<Piece> Over(int size) const {
    return {kLanes * rank, kLanes * count, size};
  }
};

/// For a Cooperative kernel: one warp, or one block.
template <typename Team, int kCount>
struct CooperativeTeam : Team {
  template <typename V>
  LINNET_KERNEL static auto Sum(V value) {
    return Reduce<kCount>(SumOfLanes(value), [](auto a, auto b) { return a + b; });
  }
  template <typename V>
  LINNET_KERNEL static auto Max(V value) {
    return Reduce<kCount>(MaxOfLanes(value), [](auto a, auto b) { return cuda::Max(a, b); });
  }
  LINNET_KERNEL static double SumEach(double number) { return Sum(number); }
  LINNET_KERNEL static int MaxEach(int number) { return Max(number); }
  LINNET_KERNEL bool Leads() const { return this->rank == 0; }
  LINNET_KERNEL static void Sync() { kCount > kWarp ? __syncthreads() : __syncwarp(); }
};

#include "linnet/matrix/kernels/all-inl.h"

/// Calls `use` with the equations of a cell that has kGates gates. Cells with as many gates share a
/// kernel, which halves the code; the branch is the same for all threads.
template <int kGates, typename Use>
LINNET_KERNEL auto WithEquations(const Cell& cell, Use use) {
  if constexpr (kGates == 1) {
    return cell.kind == Cell::Kind::kRelu ? use(PlainCell<float, true>())
                                          : use(PlainCell<float, false>());
  } else if constexpr (kGates == 3) {
    return use(GruCell());
  } else {
    return cell.kind == Cell::Kind::kLstm ? use(LstmCell()) : use(PeepholeLstmCell<float>());
  }
}

template <typename Args>
Args ArgsOf(const RowKernel& call) {
  Args args;
  std::memcpy(static_cast<void*>(&args), call.args.data(), sizeof(args));
  return args;
}

template <typename Args>
cudaError_t Launch(void (*kernel)(Args), dim3 grid, dim3 block, cudaStream_t stream,
                   const Args& args) {
  return Launch(kernel, cudaLaunchConfig_t{grid, block, 0, stream}, args);
}

}  // namespace linnet::cuda
