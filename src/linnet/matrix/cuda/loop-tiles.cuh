// A tile is an M x K matrix in a block's registers, padded to kRows x kCols. Multiply leaves
// kSplits partial products in each sequence's `sums`; their reader adds them in a fixed order.
#pragma once

#include <cstring>

#include "linnet/matrix/cuda/shared-kernels.cuh"

namespace linnet::cuda {

/// How many of `workers` share the rows, the rest splitting the columns, for the least work each.
constexpr int RowWorkers(int workers, int rows, int cols, int row_cost, int col_cost) {
  const auto cost = [&](int n) {
    return (CeilDiv(rows, n) + col_cost) * (CeilDiv(cols, workers / n) + row_cost);
  };
  int best = workers;
  for (int n = workers / 2; n > 0; n /= 2) best = cost(n) < cost(best) ? n : best;
  return best;
}

/// Strict fp32, on the FMA units.
template <int kHeight, int kWidth>
struct FmaTile {
  static constexpr int kRowThreads = RowWorkers(kLoopThreads, kHeight, CeilDiv(kWidth, 4), 1, 1);
  static constexpr int kColThreads = kLoopThreads / kRowThreads;
  // A thread's share: rows, and runs of four columns.
  static constexpr int kOwnRows = CeilDiv(kHeight, kRowThreads);
  static constexpr int kOwnRuns = CeilDiv(kWidth, 4 * kColThreads);
  static constexpr int kRows = kOwnRows * kRowThreads;
  static constexpr int kCols = 4 * kOwnRuns * kColThreads;
  static constexpr int kSplitThreads = kRowThreads < kWarp ? kWarp : kRowThreads;
  static constexpr int kSplits = kLoopThreads / kSplitThreads;

  const unsigned row = Pinned(threadIdx.x % kRowThreads);
  const unsigned col = Pinned(threadIdx.x / kRowThreads * 4);
  const unsigned split = Pinned(threadIdx.x / kSplitThreads);
  const unsigned writes = Pinned(threadIdx.x % kWarp < kRowThreads ? 1 : 0);
  float w[kOwnRows][4 * kOwnRuns];

  __device__ explicit FmaTile(auto weight) {
#pragma unroll
    for (int r = 0; r < kOwnRows; ++r) {
#pragma unroll
      for (int c = 0; c < 4 * kOwnRuns; ++c)
        w[r][c] = weight(row + r * kRowThreads, col + c / 4 * 4 * kColThreads + c % 4);
    }
  }

  __device__ void Multiply(auto* sequences, int count, auto operand) const {
    int s = 0;
    for (; s + 2 <= count; s += 2) MultiplySome<2>(sequences + s, operand);
    if (s < count) MultiplySome<1>(sequences + s, operand);
  }

  template <int kCount>
  __device__ void MultiplySome(auto* sequences, auto operand) const {
    float sum[kCount][kOwnRows] = {};
#pragma unroll
    for (int c = 0; c < kOwnRuns; ++c) {
      for (int s = 0; s < kCount; ++s) {
        const float4 v =
            *reinterpret_cast<const float4*>(operand(sequences[s]) + col + c * 4 * kColThreads);
        for (int r = 0; r < kOwnRows; ++r) {
          const float* u = w[r] + 4 * c;
          sum[s][r] = fmaf(u[3], v.w, fmaf(u[2], v.z, fmaf(u[1], v.y, fmaf(u[0], v.x, sum[s][r]))));
        }
      }
    }
    for (int lanes = kRowThreads; lanes < kWarp; lanes *= 2) {
      for (int s = 0; s < kCount; ++s) {
        for (int r = 0; r < kOwnRows; ++r) sum[s][r] += __shfl_xor_sync(~0U, sum[s][r], lanes);
      }
    }
    for (int s = 0; s < kCount && (kRowThreads >= kWarp || writes != 0); ++s) {
      for (int r = 0; r < kOwnRows; ++r)
        sequences[s].sums[split][row + r * kRowThreads] = sum[s][r];
    }
  }
};

/// fp16 or bf16 operands with fp32 sums, on the tensor cores, eight sequences at a time.
template <typename T, int kHeight, int kWidth>
struct MmaTile {
  static constexpr int kRowWarps =
      RowWorkers(kLoopThreads / kWarp, CeilDiv(kHeight, 16), CeilDiv(kWidth, 16), 1, 0);
  static constexpr int kSplits = kLoopThreads / kWarp / kRowWarps;
  // A warp's share, in blocks of 16 x 16.
  static constexpr int kDown = CeilDiv(kHeight, 16 * kRowWarps);
  static constexpr int kAcross = CeilDiv(kWidth, 16 * kSplits);
  static constexpr int kRows = 16 * kDown * kRowWarps;
  static constexpr int kCols = 16 * kAcross * kSplits;

  const int quad = Pinned(threadIdx.x % kWarp / 4);
  const int pair = Pinned(threadIdx.x % 4 * 2);
  const int split = Pinned(threadIdx.x / kWarp / kRowWarps);
  const int col = split * 16 * kAcross + pair;
  const int row = Pinned(threadIdx.x / kWarp % kRowWarps * 16 * kDown + quad);
  unsigned w[kDown][kAcross][4];

  __device__ explicit MmaTile(auto weight) {
#pragma unroll
    for (int i = 0; i < kDown * kAcross * 4; ++i) {
      const int r = i / 4 / kAcross;
      const int c = i / 4 % kAcross;
      const int m = row + 16 * r + i % 2 * 8;
      const int k = col + 16 * c + i % 4 / 2 * 8;
      const T two[] = {T(weight(m, k)), T(weight(m, k + 1))};
      memcpy(&w[r][c][i % 4], two, sizeof(two));
    }
  }

  __device__ void Multiply(auto* sequences, int count, auto operand) const {
    // The first is outside the loop, so that its addresses stay in registers.
    MultiplySome(sequences, count, operand);
    for (int s = 8; s < count; s += 8) MultiplySome(sequences + s, count - s, operand);
  }

  __device__ void MultiplySome(auto* sequences, int count, auto operand) const {
    const auto* v =
        reinterpret_cast<const unsigned*>(operand(sequences[std::min(quad, count - 1)]) + col);
    float sum[kDown][4] = {};
#pragma unroll
    for (int c = 0; c < kAcross; ++c) {
      for (int r = 0; r < kDown; ++r) MultiplyTile<T>(w[r][c], v[8 * c], v[8 * c + 4], sum[r]);
    }
    for (int i = 0; i < 4; ++i) {
      const int s = pair + i % 2;
      for (int r = 0; r < kDown && s < count; ++r)
        sequences[s].sums[split][row + 16 * r + i / 2 * 8] = sum[r][i];
    }
  }
};

/// Adds kCount values, `stride` apart, as a fixed tree.
template <int kCount>
LINNET_KERNEL float TreeSum(const float* v, int stride) {
  if constexpr (kCount == 1) {
    return *v;
  } else {
    return TreeSum<kCount / 2>(v, stride) +
           TreeSum<kCount - kCount / 2>(v + kCount / 2 * stride, stride);
  }
}

}  // namespace linnet::cuda
