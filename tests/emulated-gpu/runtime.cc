// The calls of CUDA's runtime that Linnet makes, for one card with an H100's limits. They refuse
// what CUDA's manual forbids, as far as Linnet could come near it.
#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <deque>
#include <map>
#include <memory>
#include <utility>

#include "counts.h"
#include "machine.h"
#include "threads.h"

// NOLINTBEGIN(readability-identifier-naming,readability-inconsistent-declaration-parameter-name):
// CUDA's.
struct CUstream_st {};
struct CUevent_st {
  int64_t after = 0;  // This much of the main stream's work.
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

constexpr int kMultiprocessors = 132;
constexpr int kSharedBytes = 227 << 10;
constexpr size_t kMemoryBytes = size_t{8} << 30;

struct Card {
  Counts counts;
  cudaStream_t main_stream = nullptr;  // The first. Work on any other is done at once.
  std::deque<std::function<void()>> queue;
  int64_t done = 0;
  cudaGraph_t recording = nullptr;
  std::map<const void*, size_t> shared_limits;

  // Out of reach except while the card works, so that the host crashes if it touches it.
  char* memory = static_cast<char*>(
      mmap(nullptr, kMemoryBytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
  size_t used = 0;

  // Protecting it takes time for each page, so large pages make the tests far quicker.
  Card() { madvise(memory, kMemoryBytes, MADV_HUGEPAGE); }

  void Work(const std::function<void()>& work) const {
    constexpr size_t kPageBytes = 2 << 20;
    const size_t bytes = (used + kPageBytes - 1) / kPageBytes * kPageBytes;
    mprotect(memory, bytes, PROT_READ | PROT_WRITE);
    work();
    mprotect(memory, bytes, PROT_NONE);
  }

  void RunUpTo(int64_t count) {
    if (done >= count) return;
    Work([&] {
      for (; done < count; ++done) {
        queue.front()();
        queue.pop_front();
      }
    });
  }

  cudaError_t Wait() {
    if (!CardIsCurrent()) return cudaErrorDeviceUninitialized;
    if (recording != nullptr) return cudaErrorStreamCaptureUnsupported;
    ++counts.waits;
    RunUpTo(done + std::ssize(queue));
    return cudaSuccess;
  }
};

Card& TheCard() {
  static Card& card = *new Card;
  return card;
}

cudaError_t QueueOn(cudaStream_t stream, const std::function<void()>& work) {
  if (!CardIsCurrent()) return cudaErrorDeviceUninitialized;
  stream == TheCard().main_stream ? Queue(work) : TheCard().Work(work);
  return cudaSuccess;
}

}  // namespace

void Queue(std::function<void()> work) {
  Card& card = TheCard();
  if (CUgraph_st* graph = card.recording) {
    graph->nodes.push_back(std::move(work));
  } else {
    card.queue.push_back(std::move(work));
  }
}

cudaError_t Queue(const void* function, const cudaLaunchConfig_t& config,
                  const std::function<void()>& kernel) {
  Card& card = TheCard();
  const dim3 grid = config.gridDim;
  const unsigned threads = config.blockDim.x * config.blockDim.y;
  const bool together = config.numAttrs > 0;
  const bool cluster = together && config.attrs->id == cudaLaunchAttributeClusterDimension;
  if (grid.x == 0 || grid.y == 0 || grid.y > 65535 || threads == 0 || threads > 1024 ||
      config.dynamicSmemBytes > std::max<size_t>(card.shared_limits[function], 48 << 10) ||
      config.stream != card.main_stream)
    return cudaErrorInvalidConfiguration;
  if (cluster && (config.attrs->val.clusterDim.x != grid.x || grid.x < 2 || grid.x > 16))
    return cudaErrorInvalidClusterSize;
  if (together && !cluster && grid.x * grid.y > kMultiprocessors)
    return cudaErrorCooperativeLaunchTooLarge;
  if (together && HasFault("cooperative")) return cudaErrorCooperativeLaunchTooLarge;
  if (HasFault("idle")) return cudaSuccess;
  card.counts.kernels += card.recording == nullptr ? 1 : 0;
  return QueueOn(config.stream, [=] {
    TheCard().counts.loops += together ? 1 : 0;
    RunGrid(grid, config.blockDim, config.dynamicSmemBytes, together, kernel);
  });
}

}  // namespace linnet::emulated

using linnet::emulated::QueueOn;
using linnet::emulated::TheCard;

linnet::emulated::Counts* LinnetEmulatedCounts() { return &TheCard().counts; }

cudaError_t cudaGetLastError() { return cudaSuccess; }
const char* cudaGetErrorString(cudaError_t /*error*/) { return "the emulated GPU refused"; }

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* card, int /*index*/) {
  *card = {.name = "emulated"};
  card->major = 9;
  card->multiProcessorCount = linnet::emulated::kMultiprocessors;
  card->sharedMemPerBlockOptin = linnet::emulated::kSharedBytes;
  card->clusterLaunch = card->cooperativeLaunch = 1;
  return cudaSuccess;
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* /*function*/) {
  attributes->ptxVersion = 90;
  return linnet::emulated::HasFault("kernels") ? cudaErrorNoKernelImageForDevice : cudaSuccess;
}

cudaError_t cudaFuncSetAttribute(const void* function, cudaFuncAttribute attribute, int value) {
  if (attribute == cudaFuncAttributeMaxDynamicSharedMemorySize)
    TheCard().shared_limits[function] = value;
  return value <= linnet::emulated::kSharedBytes ? cudaSuccess : cudaErrorInvalidValue;
}

cudaError_t cudaOccupancyMaxActiveClusters(int* clusters, const void* /*function*/,
                                           const cudaLaunchConfig_t* config) {
  *clusters = 120 / static_cast<int>(config->gridDim.x);  // As measured: 7 of 16, and 15 of 8.
  return cudaSuccess;
}

cudaError_t cudaMemGetInfo(size_t* available, size_t* total) {
  *total = linnet::emulated::kMemoryBytes;
  *available = *total - TheCard().used;
  return cudaSuccess;
}

cudaError_t cudaMalloc(void** memory, size_t bytes) {
  constexpr size_t kMostSpoiled = 1 << 22;
  auto& card = TheCard();
  if (!linnet::emulated::CardIsCurrent()) return cudaErrorDeviceUninitialized;
  if (card.recording != nullptr) return cudaErrorStreamCaptureUnsupported;
  if (bytes > linnet::emulated::kMemoryBytes - card.used) return cudaErrorMemoryAllocation;
  ++card.counts.allocations;
  *memory = card.memory + card.used;
  card.used += (bytes + 255) / 256 * 256;
  // NaN, so that a value that nobody wrote shows.
  card.Work([&] { std::memset(*memory, 0xff, std::min(bytes, kMostSpoiled)); });
  return cudaSuccess;
}

cudaError_t cudaMallocHost(void** memory, size_t bytes) {
  *memory = std::malloc(bytes);
  return cudaSuccess;
}

cudaError_t cudaFree(void* /*memory*/) { return TheCard().Wait(); }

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
  event->after = stream == TheCard().main_stream ? TheCard().done + std::ssize(TheCard().queue) : 0;
  return cudaSuccess;
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  TheCard().RunUpTo(event->after);
  return cudaSuccess;
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t /*event*/, unsigned /*flags*/) {
  return stream == TheCard().main_stream ? cudaSuccess : cudaErrorNotSupported;
}

cudaError_t cudaMemcpy2DAsync(void* to, size_t to_pitch, const void* from, size_t from_pitch,
                              size_t bytes, size_t rows, cudaMemcpyKind /*kind*/,
                              cudaStream_t stream) {
  if (bytes > to_pitch || bytes > from_pitch) return cudaErrorInvalidPitchValue;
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
  if (linnet::emulated::HasFault("capture")) return cudaErrorNotSupported;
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
