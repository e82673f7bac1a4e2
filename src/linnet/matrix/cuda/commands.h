// The work that can be queued for a GPU, as plain values. Equal commands do the same work on the
// same memory, so a run of them that comes again can be replayed as a graph.
#pragma once

#include <array>
#include <cstddef>
#include <variant>
#include <vector>

#include "linnet/matrix/kernels/args.h"
#include "linnet/matrix/kernels/call.h"
#include "linnet/matrix/precision.h"
#include "linnet/matrix/recurrent-kernels.h"

namespace linnet::cuda {

/// Rounds floats to bf16 or fp16. The rows of `out` start at multiples of 16 bytes.
struct Narrow {
  Precision precision;
  const float* in;
  int64_t in_stride;
  void* out;
  int64_t out_stride;
  int rows;
  int cols;

  bool operator==(const Narrow&) const = default;
};

/// One of the shared kernels.
struct RowKernel {
  int kernel;
  DataType type;
  int rows;
  int cols;
  int access_count;  // If 0, it may use any memory.
  std::array<Access, kMostAccesses> accesses;
  alignas(8) std::array<std::byte, sizeof(kernels::MapElements)> args;  // The largest.
  Narrow then_narrow;  // Of one of its outputs, in the same launch. Unused if `in` is null.

  bool operator==(const RowKernel&) const = default;
  std::span<const Access> Accesses() const { return std::span(accesses).first(access_count); }
};

/// An optimiser's steps on different tensors, as one launch.
struct Updates {
  std::vector<RowKernel> tensors;

  bool operator==(const Updates&) const = default;
};

/// Copies rows within the device, or with no source clears them.
struct Transfer {
  const std::byte* from;
  size_t from_pitch;
  std::byte* to;
  size_t to_pitch;
  size_t row_bytes;
  int rows;

  bool operator==(const Transfer&) const = default;
};

/// out = alpha * op(a) * op(b) + beta * out + bias in each row, and then perhaps a ReLU.
struct Gemm {
  /// As it is stored, before any transposition.
  struct Operand {
    const void* data;
    int64_t stride;
    int rows;
    int cols;
    bool transposed;
    bool narrow;     // In the product's 16 bits already.
    int batch_rows;  // From one product's matrix to the next one's.

    bool operator==(const Operand&) const = default;
  };

  DataType type;
  Precision precision;
  double alpha, beta;
  Operand a, b;
  const void* bias;  // May be null.
  bool relu;
  void* out;
  int64_t out_stride;
  int rows, cols;
  int batches;  // Products of this shape.
  int out_batch_rows;

  bool operator==(const Gemm&) const = default;
  Operand Result() const { return {out, out_stride, rows, cols, false, false, out_batch_rows}; }
  /// From the first product's first row to the last one's last.
  int AllRows(const Operand& operand) const {
    return (batches - 1) * operand.batch_rows + operand.rows;
  }
  bool WantsNarrowOperands() const {
    return type == DataType::kFloat &&
           (precision == Precision::kBf16 || precision == Precision::kFp16);
  }
};

/// out = in * weights^T + bias, or plus out, for so few rows that only the delay matters.
struct FewRowsProduct {
  const float *in, *weights, *bias;
  float* out;
  int64_t in_stride, weights_stride, out_stride;
  int rows, cols, inner;
  bool add;

  bool operator==(const FewRowsProduct&) const = default;
};

struct LoopKernel;

/// One time loop, or two of one shape that run side by side.
struct Loops {
  const LoopKernel* kernel;
  int count;
  std::array<LoopCall, 2> calls;

  bool operator==(const Loops&) const = default;
};

using Command =
    std::variant<RowKernel, Updates, Transfer, Narrow, Gemm, FewRowsProduct, FrameCall, Loops>;

}  // namespace linnet::cuda
