#include "linnet/matrix/cuda/graph.h"

#include "linnet/matrix/cuda/check.h"

// CUDA 13 gave these calls their plain names.
#if CUDART_VERSION < 13000
#define cudaStreamGetCaptureInfo cudaStreamGetCaptureInfo_v3
#define cudaStreamUpdateCaptureDependencies cudaStreamUpdateCaptureDependencies_v2
#endif

namespace linnet::cuda {
namespace {

using Nodes = std::vector<cudaGraphNode_t>;

/// What is recorded next waits for these nodes, and for no others.
void RecordAfter(Nodes nodes, cudaStream_t stream) {
  Check(cudaStreamUpdateCaptureDependencies(stream, nodes.data(), nullptr, nodes.size(),
                                            cudaStreamSetCaptureDependencies),
        "order a graph");
}

Nodes LastRecorded(cudaStream_t stream) {
  cudaStreamCaptureStatus status{};
  const cudaGraphNode_t* nodes = nullptr;
  const cudaGraphEdgeData* edges = nullptr;
  size_t count = 0;
  Check(cudaStreamGetCaptureInfo(stream, &status, nullptr, nullptr, &nodes, &edges, &count),
        "order a graph");
  return {nodes, nodes + count};
}

void RecordEach(cudaStream_t stream, const std::vector<std::vector<int>>& dependencies,
                FunctionRef<void(int)> start) {
  std::vector<Nodes> ends;  // Of each launch, which may be several kernels.
  for (const std::vector<int>& awaited : dependencies) {
    Nodes before;
    for (const int earlier : awaited)
      before.insert(before.end(), ends[earlier].begin(), ends[earlier].end());
    RecordAfter(before, stream);
    start(static_cast<int>(ends.size()));
    ends.push_back(LastRecorded(stream));
  }
  // A recording ends only when all its branches lead back to the stream.
  for (const std::vector<int>& awaited : dependencies) {
    for (const int earlier : awaited) ends[earlier].clear();
  }
  Nodes leaves;
  for (const Nodes& nodes : ends) leaves.insert(leaves.end(), nodes.begin(), nodes.end());
  RecordAfter(leaves, stream);
}

}  // namespace

Graph::Graph(cudaStream_t stream, const std::vector<std::vector<int>>& dependencies,
             FunctionRef<void(int)> start) {
  Check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal), "record a graph");
  cudaGraph_t recorded = nullptr;
  try {
    RecordEach(stream, dependencies, start);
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
