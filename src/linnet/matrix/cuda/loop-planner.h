#pragma once

#include <map>
#include <string>
#include <utility>

#include "linnet/matrix/cuda/launchers.h"

namespace linnet::cuda {

/// Picks a compiled size of the time loop for a layer, and spreads a batch over the card.
class LoopPlanner {
 public:
  explicit LoopPlanner(const cudaDeviceProp& card);

  /// The first size that covers the cells, and whose team can be resident. Null if there is none.
  /// LINNET_GPU_LOOP=grid leaves out clusters, as older cards must, and =steps leaves out all.
  const LoopKernel* Choose(Precision precision, const Cell& cell, int cells, bool backward);
  void Start(const Loops& loops, cudaStream_t stream);
  /// Leaves out clusters, and the next time grids too. See Backend::StepDown.
  std::string StepDown();
  /// Whether a finished launch has given up waiting since the last call. Its results are wrong.
  bool TakeTimeOut() { return std::exchange(*timed_out_, 0) != 0; }

 private:
  /// How many teams of this many blocks can run at once.
  int Resident(const LoopKernel& kernel, int blocks);
  int CountResident(const LoopKernel& kernel, int blocks) const;

  int multiprocessors_;
  int shared_bytes_;
  bool has_clusters_;
  bool has_grids_;
  void* mailboxes_ = nullptr;
  int* timed_out_ = nullptr;  // In pinned memory.
  std::map<std::pair<const LoopKernel*, int>, int> resident_;
};

}  // namespace linnet::cuda
