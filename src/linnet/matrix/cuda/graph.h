#pragma once

#include <cuda_runtime_api.h>

#include <memory>
#include <vector>

#include "linnet/base/function-ref.h"

namespace linnet::cuda {

/// Launches that were recorded once, and can be started again as one.
class Graph {
 public:
  Graph() = default;
  /// `start(i)` puts launch i on the stream. It will wait only for those in `dependencies[i]`.
  Graph(cudaStream_t stream, const std::vector<std::vector<int>>& dependencies,
        FunctionRef<void(int)> start);

  bool Empty() const { return runnable_ == nullptr; }
  void Start(cudaStream_t stream) const;

 private:
  struct Deleter {
    void operator()(cudaGraphExec_t graph) const { cudaGraphExecDestroy(graph); }
  };

  std::unique_ptr<CUgraphExec_st, Deleter> runnable_;
};

}  // namespace linnet::cuda
