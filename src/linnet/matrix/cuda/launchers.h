// The entry points of the code that nvcc compiles. They return CUDA's status in place of throwing,
// because nvcc cannot compile fmt 9's checks.
#pragma once

#include <cuda_runtime_api.h>

#include <span>

#include "linnet/matrix/cuda/commands.h"

namespace linnet::cuda {

cudaError_t Start(const RowKernel& call, cudaStream_t stream);
cudaError_t Start(const Updates& call, cudaStream_t stream);
cudaError_t Start(const Narrow& call, cudaStream_t stream);
cudaError_t Start(const FewRowsProduct& call, cudaStream_t stream);
cudaError_t Start(const FrameCall& call, cudaStream_t stream);
/// Slow, but it takes any product.
cudaError_t StartPlainProduct(const Gemm& gemm, cudaStream_t stream);

/// Whether the kernel can take a RowKernel::then_narrow of an output with the call's shape.
bool CanNarrowItsOutput(const RowKernel& call);

/// As many as a kernel's arguments have room for.
inline constexpr int kMostUpdates = 224;
/// The tensor that an optimiser's step changes, if the step can be one of Updates, or else null.
const void* UpdatedTensor(const RowKernel& call);

/// Small uploads, which one kernel fetches from pinned memory.
struct Deliveries {
  static constexpr int kMost = 64;

  struct Parcel {
    const uint32_t* from;
    uint32_t* to;
    int words;
  };

  int count;
  Parcel parcels[kMost];
};
cudaError_t Start(const Deliveries& call, cudaStream_t stream);

/// Fails unless the module holds code that the current GPU can run.
cudaError_t LoadKernels();

inline constexpr int kLoopThreads = 256;

/// Block (x, y) is member x of team first_team + y. The teams take turns between the calls, and
/// each takes up to `group` sequences.
struct LoopLaunch {
  std::array<LoopCall, 2> calls;
  int count;
  int first_team;
  int group;
  void* mailboxes;          // Zeros, unless the teams are clusters.
  volatile int* timed_out;  // Set by a block that gives up waiting for the others.
};

/// One compiled size of the time loop. A block owns `units` cells.
struct LoopKernel {
  bool cluster;
  int units;
  int most_blocks;
  int bytes_per_sequence;  // Of shared memory.
  const void* function;
  cudaError_t (*start)(const cudaLaunchConfig_t& config, const LoopLaunch& launch);
};

// The sizes for a number of gates and a pass, the preferred one first.
std::span<const LoopKernel> Fp32LoopKernels(int gates, bool backward);
std::span<const LoopKernel> Bf16LoopKernels(int gates, bool backward);
std::span<const LoopKernel> Fp16LoopKernels(int gates, bool backward);

constexpr int CeilDiv(int a, int b) { return a / b + (a % b != 0 ? 1 : 0); }

}  // namespace linnet::cuda
