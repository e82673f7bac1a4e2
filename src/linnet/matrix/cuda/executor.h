#pragma once

#include <functional>
#include <list>

#include "linnet/matrix/cuda/blas.h"
#include "linnet/matrix/cuda/graph.h"
#include "linnet/matrix/cuda/loop-planner.h"
#include "linnet/matrix/cuda/run-plan.h"

namespace linnet::cuda {

/// Puts runs of commands on the one stream. A run that keeps coming back becomes a CUDA graph.
/// LINNET_GPU_GRAPHS=0 turns that off.
class Executor {
 public:
  /// Gives memory of this size in place of what it gave before.
  using Reserve = std::function<std::byte*(int64_t bytes)>;

  Executor(const cudaDeviceProp& card, Reserve reserve_scratch);

  cudaStream_t Stream() const { return stream_; }
  LoopPlanner& Planner() { return planner_; }
  void Run(const std::vector<Command>& commands);
  /// False if it made none anyway.
  bool GiveUpGraphs();

 private:
  struct SeenRun {
    std::vector<Command> commands;
    int sightings = 0;
    Graph graph;
  };

  bool GraphsAreOn() const;
  void TryRecording(SeenRun& run);
  SeenRun& Remember(const std::vector<Command>& commands);
  const std::vector<Command>& LaunchesFor(const std::vector<Command>& commands);
  void Launch(const Command& command);
  void Execute(const Transfer& transfer);
  void Execute(const Gemm& gemm) { blas_.Start(gemm, stream_); }
  void Execute(const Loops& loops) { planner_.Start(loops, stream_); }
  template <typename Call>
  void Execute(const Call& call);

  cudaStream_t stream_ = nullptr;
  Blas blas_;
  bool makes_graphs_ = true;
  LoopPlanner planner_;
  RunPlan plan_;
  Reserve reserve_scratch_;
  std::byte* scratch_ = nullptr;
  int64_t scratch_bytes_ = 0;
  std::list<SeenRun> seen_;  // The latest first.
};

}  // namespace linnet::cuda
