// The calls of CUDA's runtime that Linnet makes, for one card. They refuse what CUDA's manual
// forbids, as far as Linnet could come near it. Each stream works as late as it may.
#include <algorithm>
#include <cstring>
#include <deque>
#include <map>
#include <memory>
#include <utility>

#include "card-memory.h"
#include "counts.h"
#include "machine.h"
#include "threads.h"

// NOLINTBEGIN(readability-identifier-naming,readability-inconsistent-declaration-parameter-name):
// CUDA's.
struct CUstream_st {
  std::deque<std::function<void()>> queue;
  int64_t done = 0;

  int64_t Queued() const { return done + std::ssize(queue); }
  void RunUpTo(int64_t count) {
    for (; done < count; ++done) {
      queue.front()();
      queue.pop_front();
    }
  }
};
struct CUevent_st {
  cudaStream_t stream = nullptr;
  int64_t after = 0;  // This much of that stream's work.
};
struct CUgraph_st {
  std::vector<std::function<void()>> nodes;

  void Run() const {
    const size_t first = linnet::emulated::HasFault("graphs") ? nodes.size() / 2 : 0;
    for (size_t index = first; index < nodes.size(); ++index) nodes[index]();
  }
};
struct CUgraphExec_st {
  std::shared_ptr<CUgraph_st> graph;
};

namespace linnet::emulated {
namespace {

struct Card {
  Counts counts;
  Memory memory;
  cudaStream_t main_stream = nullptr;  // The first. Only copies may use another.
  cudaGraph_t recording = nullptr;
  std::map<const void*, size_t> shared_limits;

  cudaError_t Await(const CUevent_st& event) {
    if (event.stream == nullptr || event.stream->done >= event.after) return cudaSuccess;
    bool kept_in_bounds = true;
    memory.WithAccess([&] {
      event.stream->RunUpTo(event.after);
      kept_in_bounds = memory.GapsAreWhole();
    });
    return kept_in_bounds ? cudaSuccess : cudaErrorIllegalAddress;
  }

  cudaError_t Wait() {
    if (!CardIsCurrent()) return cudaErrorDeviceUninitialized;
    if (recording != nullptr) return cudaErrorStreamCaptureUnsupported;
    ++counts.waits;
    return Await({main_stream, main_stream->Queued()});
  }
};

Card& TheCard() {
  static Card& card = *new Card;
  return card;
}

cudaError_t QueueOn(cudaStream_t stream, const std::function<void()>& work) {
  if (!CardIsCurrent()) return cudaErrorDeviceUninitialized;
  if (stream == TheCard().main_stream) {
    Queue(work);
  } else if (!HasFault("idle")) {
    stream->queue.push_back(work);
  }
  return cudaSuccess;
}

/// For blocks that run together, in clusters or as a cooperative grid.
cudaError_t CheckTeams(const cudaLaunchConfig_t& config) {
  const CardModel& model = TheModel();
  const dim3 grid = config.gridDim;
  const bool cluster = config.attrs->id == cudaLaunchAttributeClusterDimension;
  if (!model.IsAmpereOrLater() || (cluster && !model.HasClusters())) return cudaErrorNotSupported;
  if (cluster && (config.attrs->val.clusterDim.x != grid.x || grid.x < 2 || grid.x > 16))
    return cudaErrorInvalidClusterSize;
  const bool too_large = !cluster && std::cmp_greater(grid.x * grid.y, model.multiprocessors);
  if (too_large || HasFault("cooperative") || (HasFault("crowded") && grid.y > 1))
    return cudaErrorCooperativeLaunchTooLarge;
  return cudaSuccess;
}

}  // namespace

void Queue(std::function<void()> work) {
  Card& card = TheCard();
  if (HasFault("idle")) return;
  if (CUgraph_st* graph = card.recording) {
    graph->nodes.push_back(std::move(work));
  } else {
    card.main_stream->queue.push_back(std::move(work));
  }
}

cudaError_t Queue(const void* function, const cudaLaunchConfig_t& config,
                  const std::function<void()>& kernel) {
  Card& card = TheCard();
  const dim3 grid = config.gridDim;
  const unsigned threads = config.blockDim.x * config.blockDim.y;
  const bool together = config.numAttrs > 0;
  if (grid.x == 0 || grid.y == 0 || grid.y > 65535 || threads == 0 || threads > 1024 ||
      config.dynamicSmemBytes > std::max<size_t>(card.shared_limits[function], 48 << 10) ||
      config.stream != card.main_stream)
    return cudaErrorInvalidConfiguration;
  if (const cudaError_t status = together ? CheckTeams(config) : cudaSuccess; status != cudaSuccess)
    return status;
  const int64_t blocks = int64_t{grid.x} * grid.y;
  if (HasFault("idle")) card.counts.grids.push_back({blocks, blocks * threads});
  card.counts.kernels += card.recording == nullptr ? 1 : 0;
  return QueueOn(config.stream, [=] {
    TheCard().counts.loops += together ? 1 : 0;
    RunGrid(grid, config.blockDim, config.dynamicSmemBytes, together, kernel);
  });
}

}  // namespace linnet::emulated

using linnet::emulated::ClaimedModel;
using linnet::emulated::HasFault;
using linnet::emulated::QueueOn;
using linnet::emulated::TheCard;

linnet::emulated::Counts* LinnetEmulatedCounts() { return &TheCard().counts; }

cudaError_t cudaGetLastError() { return cudaSuccess; }
const char* cudaGetErrorString(cudaError_t /*error*/) { return "the emulated GPU refused"; }

/// Code that nvcc has compiled comes here. Only an idle card can take it.
cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t* config, const void* function,
                                void** /*arguments*/) {
  if (!HasFault("idle")) return cudaErrorNoKernelImageForDevice;
  return linnet::emulated::Queue(function, *config, {});
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* card, int /*index*/) {
  *card = {.name = "emulated"};
  const auto& model = ClaimedModel();
  card->totalGlobalMem = HasFault("small") ? 1 << 17 : linnet::emulated::FreeBytes();
  card->major = model.major;
  card->minor = model.minor;
  card->multiProcessorCount = model.multiprocessors;
  card->sharedMemPerBlockOptin = model.shared_bytes;
  card->clusterLaunch = model.HasClusters() ? 1 : 0;
  card->cooperativeLaunch = 1;
  return cudaSuccess;
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* /*function*/) {
  attributes->ptxVersion = 10 * ClaimedModel().major + ClaimedModel().minor;
  return HasFault("kernels") ? cudaErrorNoKernelImageForDevice : cudaSuccess;
}

cudaError_t cudaFuncSetAttribute(const void* function, cudaFuncAttribute attribute, int value) {
  if (attribute == cudaFuncAttributeMaxDynamicSharedMemorySize)
    TheCard().shared_limits[function] = value;
  return value <= linnet::emulated::TheModel().shared_bytes ? cudaSuccess : cudaErrorInvalidValue;
}

cudaError_t cudaOccupancyMaxActiveClusters(int* clusters, const void* /*function*/,
                                           const cudaLaunchConfig_t* config) {
  *clusters = 120 / static_cast<int>(config->gridDim.x);  // As measured: 7 of 16, and 15 of 8.
  return cudaSuccess;
}

cudaError_t cudaMemGetInfo(size_t* available, size_t* total) {
  *total = linnet::emulated::FreeBytes();
  *available = *total - TheCard().memory.BytesInUse();
  return cudaSuccess;
}

cudaError_t cudaMalloc(void** memory, size_t bytes) {
  auto& card = TheCard();
  if (!linnet::emulated::CardIsCurrent()) return cudaErrorDeviceUninitialized;
  if (card.recording != nullptr) return cudaErrorStreamCaptureUnsupported;
  if (std::cmp_greater(bytes, linnet::emulated::FreeBytes() - card.memory.BytesInUse()))
    return cudaErrorMemoryAllocation;
  *memory = card.memory.Allocate(static_cast<int64_t>(bytes));
  ++card.counts.allocations;
  card.counts.peak_bytes = std::max(card.counts.peak_bytes, card.memory.BytesInUse());
  return cudaSuccess;
}

cudaError_t cudaMallocHost(void** memory, size_t bytes) {
  *memory = std::malloc(bytes);
  return cudaSuccess;
}

cudaError_t cudaFree(void* memory) {
  const cudaError_t status = TheCard().Wait();
  TheCard().memory.Free(memory);
  return status;
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned /*flags*/) {
  *stream = new CUstream_st;
  if (TheCard().main_stream == nullptr) TheCard().main_stream = *stream;
  return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t /*stream*/) { return TheCard().Wait(); }

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned /*flags*/) {
  *event = new CUevent_st;
  return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  *event = {stream, stream->Queued()};
  return cudaSuccess;
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) { return TheCard().Await(*event); }

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned /*flags*/) {
  if (stream != TheCard().main_stream) return cudaErrorNotSupported;
  if (HasFault("no-waits")) return cudaSuccess;
  return QueueOn(stream, [mark = *event] { mark.stream->RunUpTo(mark.after); });
}

cudaError_t cudaMemcpy2DAsync(void* to, size_t to_pitch, const void* from, size_t from_pitch,
                              size_t bytes, size_t rows, cudaMemcpyKind kind, cudaStream_t stream) {
  if (bytes > to_pitch || bytes > from_pitch) return cudaErrorInvalidPitchValue;
  if (kind == cudaMemcpyDeviceToHost && HasFault("idle")) {
    for (size_t row = 0; row < rows; ++row)
      std::memset(static_cast<char*>(to) + row * to_pitch, 0, bytes);
  }
  return QueueOn(stream, [=] {
    for (size_t row = 0; row < rows; ++row) {
      char* out = static_cast<char*>(to) + row * to_pitch;
      const char* in = static_cast<const char*>(from) + row * from_pitch;
      if (in < out + bytes && out < in + bytes) linnet::emulated::Fail("a copy onto itself");
      std::memcpy(out, in, bytes);
    }
  });
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  return cudaMemcpy2DAsync(to, bytes, from, bytes, bytes, 1, kind, stream);
}

cudaError_t cudaMemset2DAsync(void* to, size_t pitch, int value, size_t bytes, size_t rows,
                              cudaStream_t stream) {
  if (bytes > pitch) return cudaErrorInvalidPitchValue;
  return QueueOn(stream, [=] {
    for (size_t row = 0; row < rows; ++row)
      std::memset(static_cast<char*>(to) + row * pitch, value, bytes);
  });
}

cudaError_t cudaMemsetAsync(void* to, int value, size_t bytes, cudaStream_t stream) {
  return cudaMemset2DAsync(to, bytes, value, bytes, 1, stream);
}

cudaError_t cudaStreamBeginCapture(cudaStream_t /*stream*/, cudaStreamCaptureMode /*mode*/) {
  if (TheCard().recording != nullptr) return cudaErrorIllegalState;
  TheCard().recording = new CUgraph_st;
  return cudaSuccess;
}

cudaError_t cudaStreamEndCapture(cudaStream_t /*stream*/, cudaGraph_t* graph) {
  *graph = std::exchange(TheCard().recording, nullptr);
  return cudaSuccess;
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t* runnable, cudaGraph_t graph,
                                 unsigned long long /*flags*/) {  // NOLINT(google-runtime-int)
  if (HasFault("capture")) return cudaErrorNotSupported;
  *runnable = new CUgraphExec_st{std::make_shared<CUgraph_st>(*graph)};
  return cudaSuccess;
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t runnable, cudaStream_t stream) {
  ++TheCard().counts.graphs;
  return QueueOn(stream, [graph = runnable->graph] { graph->Run(); });
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  delete graph;
  return cudaSuccess;
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t runnable) {
  delete runnable;
  return cudaSuccess;
}
// NOLINTEND(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
