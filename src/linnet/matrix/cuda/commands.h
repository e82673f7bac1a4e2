// The work that can be queued for a GPU, as plain values. Equal commands do the same work on the
// same memory, so a run of them that comes again can be replayed as a graph.
#pragma once

#include <array>
#include <cstddef>

#include "linnet/matrix/data-type.h"
#include "linnet/matrix/kernels/args.h"
#include "linnet/matrix/precision.h"
#include "linnet/matrix/recurrent-kernels.h"

namespace linnet::cuda {

/// One of the shared kernels.
struct RowKernel {
  int kernel;
  DataType type;
  int rows;
  int cols;
  alignas(8) std::array<std::byte, sizeof(kernels::MapElements)> args;  // The largest.

  bool operator==(const RowKernel&) const = default;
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

/// Rounds floats to bf16 or fp16.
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

/// out = alpha * op(a) * op(b) + beta * out. At bf16 and fp16, `a` and `b` are narrow already.
struct Gemm {
  struct Operand {
    const void* data;
    int stride;
    bool transposed;

    bool operator==(const Operand&) const = default;
  };

  DataType type;
  Precision precision;
  double alpha, beta;
  Operand a, b;
  void* out;
  int out_stride;
  int rows, cols, inner;

  bool operator==(const Gemm&) const = default;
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

}  // namespace linnet::cuda
