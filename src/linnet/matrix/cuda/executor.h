#pragma once

#include <cublas_v2.h>

#include <list>
#include <memory>
#include <variant>
#include <vector>

#include "linnet/matrix/cuda/loop-planner.h"

namespace linnet::cuda {

using Command = std::variant<RowKernel, Transfer, Narrow, Gemm, FewRowsProduct, FrameCall, Loops>;

/// Puts commands on the one stream. A run of them that keeps coming back becomes a CUDA graph,
/// unless LINNET_GPU_GRAPHS=0.
class Executor {
 public:
  explicit Executor(const cudaDeviceProp& card);

  cudaStream_t Stream() const { return stream_; }
  LoopPlanner& Planner() { return planner_; }
  void Run(const std::vector<Command>& commands);

 private:
  struct GraphDeleter {
    void operator()(cudaGraphExec_t graph) const { cudaGraphExecDestroy(graph); }
  };
  using Graph = std::unique_ptr<CUgraphExec_st, GraphDeleter>;

  struct SeenRun {
    std::vector<Command> commands;
    int sightings = 0;
    Graph graph;
  };

  SeenRun& Remember(const std::vector<Command>& commands);
  Graph Record(const std::vector<Command>& commands);
  void StartEach(const std::vector<Command>& commands);
  void Execute(const Transfer& transfer);
  void Execute(const Gemm& gemm);
  void Execute(const Loops& loops) { planner_.Start(loops, stream_); }
  template <typename Call>
  void Execute(const Call& call);

  cudaStream_t stream_ = nullptr;
  cublasHandle_t blas_ = nullptr;
  LoopPlanner planner_;
  std::list<SeenRun> seen_;  // The latest first.
  std::vector<const RowKernel*> updates_;
};

}  // namespace linnet::cuda
