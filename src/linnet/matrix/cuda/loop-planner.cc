#include "linnet/matrix/cuda/loop-planner.h"

#include <algorithm>
#include <cstdlib>

#include "linnet/base/text.h"
#include "linnet/matrix/cuda/check.h"
#include "linnet/matrix/gpu-refusals.h"

namespace linnet::cuda {
namespace {

/// Going backward, each block has two slots, with a float from every block for each of its threads.
size_t MailboxBytesPerBlock(int most_blocks) {
  return 2 * sizeof(float) * kLoopThreads * most_blocks;
}

std::span<const LoopKernel> KernelsAt(Precision precision, int gates, bool backward) {
  if (precision == Precision::kBf16) return Bf16LoopKernels(gates, backward);
  return precision == Precision::kFp16 ? Fp16LoopKernels(gates, backward)
                                       : Fp32LoopKernels(gates, backward);
}

struct LaunchShape {
  LaunchShape(const LoopKernel& kernel, int blocks, int teams, size_t shared_bytes,
              cudaStream_t stream)
      : config{dim3(blocks, teams), dim3(kLoopThreads), shared_bytes, stream, &attribute, 1} {
    attribute.id =
        kernel.cluster ? cudaLaunchAttributeClusterDimension : cudaLaunchAttributeCooperative;
    if (kernel.cluster) {
      attribute.val.clusterDim = {static_cast<unsigned>(blocks), 1, 1};
    } else {
      attribute.val.cooperative = 1;
    }
  }
  LaunchShape(const LaunchShape&) = delete;

  cudaLaunchAttribute attribute{};
  cudaLaunchConfig_t config;
};

}  // namespace

LoopPlanner::LoopPlanner(const cudaDeviceProp& card)
    : multiprocessors_(card.multiProcessorCount),
      shared_bytes_(static_cast<int>(card.sharedMemPerBlockOptin) - 1024),  // Less the barriers.
      has_clusters_(card.clusterLaunch != 0),
      has_grids_(card.cooperativeLaunch != 0) {
  int most_blocks = 0;
  for (const Precision precision : {Precision::kFp32, Precision::kFp16}) {
    for (const LoopKernel& kernel : KernelsAt(precision, 1, /*backward=*/true))
      most_blocks = std::max(most_blocks, kernel.most_blocks);
  }
  // Now, because a graph cannot allocate while it is being recorded.
  Check(cudaMalloc(&mailboxes_, multiprocessors_ * MailboxBytesPerBlock(most_blocks)),
        "allocate the time loop's mailboxes");
  Check(cudaMallocHost(reinterpret_cast<void**>(&timed_out_), sizeof(int)), "allocate a flag");
  *timed_out_ = 0;
}

std::string LoopPlanner::StepDown() {
  if (std::exchange(has_clusters_, false) && has_grids_) return "with the time loop on a grid";
  return std::exchange(has_grids_, false) ? "with the time loop step by step" : "";
}

const LoopKernel* LoopPlanner::Choose(Precision precision, const Cell& cell, int cells,
                                      bool backward) {
  const char* setting = std::getenv("LINNET_GPU_LOOP");
  const std::string_view allowed = setting != nullptr ? setting : "cluster";
  if (allowed == "steps") return nullptr;
  if (allowed != "cluster" && allowed != "grid")
    throw Error("LINNET_GPU_LOOP: {}", Mismatch(allowed, "cluster, grid or steps"));
  for (const LoopKernel& kernel : KernelsAt(precision, cell.NumGates(), backward)) {
    const int blocks = CeilDiv(cells, kernel.units);
    // A cluster of one block cannot send to itself.
    const bool usable =
        kernel.cluster ? has_clusters_ && allowed == "cluster" && blocks > 1 : has_grids_;
    if (usable && blocks <= kernel.most_blocks && Resident(kernel, blocks) > 0) return &kernel;
  }
  return nullptr;
}

int LoopPlanner::Resident(const LoopKernel& kernel, int blocks) {
  const auto known = resident_.find({&kernel, blocks});
  return known != resident_.end() ? known->second
                                  : resident_[{&kernel, blocks}] = CountResident(kernel, blocks);
}

int LoopPlanner::CountResident(const LoopKernel& kernel, int blocks) const {
  cudaFuncAttributes built{};
  Check(cudaFuncGetAttributes(&built, kernel.function), "load the time loop");
  if (built.ptxVersion < (kernel.cluster ? 90 : 80) || kernel.bytes_per_sequence > shared_bytes_)
    return 0;
  Check(cudaFuncSetAttribute(kernel.function, cudaFuncAttributeMaxDynamicSharedMemorySize,
                             shared_bytes_),
        "give the time loop its shared memory");
  int teams = multiprocessors_ / blocks;
  if (kernel.cluster && teams > 0) {
    Check(cudaFuncSetAttribute(kernel.function, cudaFuncAttributeNonPortableClusterSizeAllowed, 1),
          "allow large clusters");
    // With all the shared memory, it counts one block for each multiprocessor.
    const LaunchShape shape(kernel, blocks, 1, shared_bytes_, nullptr);
    int clusters = 0;
    // A card that cannot hold such a cluster may say so by failing.
    if (cudaOccupancyMaxActiveClusters(&clusters, kernel.function, &shape.config) != cudaSuccess)
      cudaGetLastError();
    teams = std::min(teams, clusters);
  }
  return teams;
}

void LoopPlanner::Start(const Loops& loops, cudaStream_t stream) {
  const LoopKernel& kernel = *loops.kernel;
  const LoopCall& call = loops.calls[0];
  const int blocks = CeilDiv(call.cells, kernel.units);
  const int resident = Resident(kernel, blocks);
  // As few launches as the largest groups need, and then the batch as thinly as they allow.
  const int largest_group =
      std::min(kLoopThreads / kernel.units, shared_bytes_ / kernel.bytes_per_sequence);
  const int launches = CeilDiv(CeilDiv(call.slots, largest_group) * loops.count, resident);
  const int group = CeilDiv(call.slots, launches * resident / loops.count);
  const int teams = CeilDiv(call.slots, group) * loops.count;
  for (int first = 0; first < teams;) {
    const int now = std::min(Resident(kernel, blocks), teams - first);
    const size_t mailbox_bytes = 2 * sizeof(float) * now * (call.backward ? blocks : 1) * group *
                                 kernel.most_blocks * kernel.units;
    if (!kernel.cluster)
      Check(cudaMemsetAsync(mailboxes_, 0, mailbox_bytes, stream), "clear the mailboxes");
    const LaunchShape shape(kernel, blocks, now,
                            static_cast<size_t>(group) * kernel.bytes_per_sequence, stream);
    const cudaError_t status = kernel.start(
        shape.config, {loops.calls, loops.count, first, group, mailboxes_, timed_out_});
    if (status != cudaSuccess && now > 1) {
      // A card that is shared or partitioned may have less room than it says.
      cudaGetLastError();
      WorkAroundGpuRefusal(
          "with fewer sequences in each time loop",
          fmt::format("CUDA refused {} blocks: {}", now * blocks, cudaGetErrorString(status)));
      resident_[{&kernel, blocks}] = now / 2;
      continue;
    }
    Check(status, "start the time loop");
    first += now;
  }
}

}  // namespace linnet::cuda
