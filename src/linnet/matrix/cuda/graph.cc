#include "linnet/matrix/cuda/graph.h"

#include "linnet/matrix/cuda/check.h"

namespace linnet::cuda {

Graph::Graph(cudaStream_t stream, FunctionRef<void()> start) {
  Check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal), "record a graph");
  cudaGraph_t recorded = nullptr;
  try {
    start();
  } catch (const Error&) {
    if (cudaStreamEndCapture(stream, &recorded) == cudaSuccess) cudaGraphDestroy(recorded);
    cudaGetLastError();
    throw;
  }
  Check(cudaStreamEndCapture(stream, &recorded), "record a graph");
  cudaGraphExec_t runnable = nullptr;
  const cudaError_t status = cudaGraphInstantiate(&runnable, recorded, 0);
  cudaGraphDestroy(recorded);
  Check(status, "make a graph");
  runnable_.reset(runnable);
}

void Graph::Start(cudaStream_t stream) const {
  Check(cudaGraphLaunch(runnable_.get(), stream), "start a graph");
}

}  // namespace linnet::cuda
