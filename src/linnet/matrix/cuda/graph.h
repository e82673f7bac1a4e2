#pragma once

#include <cuda_runtime_api.h>

#include <memory>

#include "linnet/base/function-ref.h"

namespace linnet::cuda {

/// Launches that were recorded once, and can be started again as one.
class Graph {
 public:
  Graph() = default;
  /// `start` puts the launches on the stream. They run one after another, as they would have:
  /// cuBLAS has given wrong results for products that overlap.
  Graph(cudaStream_t stream, FunctionRef<void()> start);

  bool Empty() const { return runnable_ == nullptr; }
  void Start(cudaStream_t stream) const;

 private:
  struct Deleter {
    void operator()(cudaGraphExec_t graph) const { cudaGraphExecDestroy(graph); }
  };

  std::unique_ptr<CUgraphExec_st, Deleter> runnable_;
};

}  // namespace linnet::cuda
