// The kernels that combine many rows into one. Their shared forms give each column one thread,
// which suits a CPU. Here kStripRows threads each take a part of a column, and then combine their
// parts.
#pragma once

#include "linnet/matrix/cuda/shared-kernels.cuh"

namespace linnet::cuda {

// A block takes a strip of columns that is one sector of the cache wide, so that many blocks share
// even a narrow matrix.
inline constexpr int kStripCols = 8;
inline constexpr int kStripRows = 64;

/// One value of the result.
template <typename T>
struct Column {
  int out_row;
  int col;
  bool is_inside;  // The last strip may pass the matrix's edge.

  LINNET_KERNEL T Of(kernels::In matrix, int64_t row) const {
    return RowOwner<T>::Row(matrix, row)[col];
  }
  LINNET_KERNEL T& In(kernels::Out matrix, int64_t row) const {
    return RowOwner<T>::Row(matrix, row)[col];
  }
  /// Without `b`, it is `a`.
  LINNET_KERNEL T ProductOf(kernels::In a, kernels::In b, int row) const {
    return b.data != nullptr ? Of(a, row) * Of(b, row) : Of(a, row);
  }
  LINNET_KERNEL bool Writes() const { return threadIdx.y == 0 && is_inside; }

  /// Of term(row) from `first` to before `end`. The whole block must call it, and gets the result.
  LINNET_KERNEL T Reduce(int first, int end, T start, auto term, auto combine) const {
    __shared__ T parts[kStripRows][kStripCols];
    T part = start;
#pragma unroll 8
    for (int row = first + threadIdx.y; row < (is_inside ? end : 0); row += kStripRows)
      part = combine(part, term(row));
    parts[threadIdx.y][threadIdx.x] = part;
    __syncthreads();
    T all = parts[0][threadIdx.x];
    for (int other = 1; other < kStripRows; ++other) all = combine(all, parts[other][threadIdx.x]);
    return all;
  }
  LINNET_KERNEL T Sum(int first, int end, auto term) const {
    return Reduce(first, end, 0, term, [](T a, T b) { return a + b; });
  }
};

template <typename T>
LINNET_KERNEL void ReduceColumn(const kernels::AddColumnDots& args, Column<T> column) {
  const T sum =
      column.Sum(0, args.rows, [&](int row) { return column.ProductOf(args.a, args.b, row); });
  if (column.Writes()) column.In(args.out, 0) += sum;
}

template <typename T>
LINNET_KERNEL void ReduceColumn(const kernels::FilterGradient& args, Column<T> column) {
  const int64_t offset = args.first + int64_t{column.out_row} * args.step;
  const T sum = column.Sum(0, args.frames, [&](int row) {
    const RowSpan span = SequenceAround(args.sequences, row);
    if (row + offset < span.first || row + offset > span.last) return T(0);
    return column.Of(args.in, row + offset) * column.Of(args.out_diff, row);
  });
  if (column.Writes()) column.In(args.gradient, column.out_row) += sum;
}

template <typename T>
LINNET_KERNEL void ReduceColumn(const kernels::ReduceSequences& args, Column<T> column) {
  const int sequence = args.pooled.of_row[column.out_row];
  const int first = args.frames.starts[sequence];
  const int end = args.frames.starts[sequence + 1];
  const bool maximum = args.reduction == kernels::Reduction::kMax;
  T all = column.Reduce(
      first, end, maximum ? std::numeric_limits<T>::lowest() : 0,
      [&](int row) { return column.ProductOf(args.a, args.b, row); },
      [&](T a, T b) { return maximum ? Max(a, b) : a + b; });
  if (args.reduction == kernels::Reduction::kMean) all /= T(std::max(end - first, 1));
  if (column.Writes()) column.In(args.out, column.out_row) = all;
}

template <typename T>
LINNET_KERNEL void ReduceColumn(const kernels::PoolSequences& args, Column<T> column) {
  const int first = args.sequences.starts[column.out_row];
  const int end = args.sequences.starts[column.out_row + 1];
  const T sum = column.Sum(first, end, [&](int row) { return column.Of(args.in, row); });
  const T factor = T(args.scale / (args.per_frame * (end - first) + args.constant));
  for (int row = first + threadIdx.y; row < end && column.is_inside; row += kStripRows)
    column.In(args.out, row) = sum * factor;
}

template <typename Args>
struct Strips {
  Args args;
  int cols;
};

template <typename Args, typename T>
__global__ void __launch_bounds__(kStripCols* kStripRows)
    ReduceStrips(const __grid_constant__ Strips<Args> work) {
  const unsigned strips = CeilDiv(work.cols, kStripCols);
  const auto col = static_cast<int>(blockIdx.x % strips * kStripCols + threadIdx.x);
  ReduceColumn(work.args, Column<T>{static_cast<int>(blockIdx.x / strips), col, col < work.cols});
}

template <typename Args, typename T>
cudaError_t StartStrips(const RowKernel& call, cudaStream_t stream) {
  return Launch(ReduceStrips<Args, T>, call.rows * CeilDiv(call.cols, kStripCols),
                dim3(kStripCols, kStripRows), stream, Strips<Args>{ArgsOf<Args>(call), call.cols});
}

}  // namespace linnet::cuda
