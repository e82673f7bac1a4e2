#include "linnet/matrix/cuda/cards.h"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <numeric>

#include "linnet/base/text.h"
#include "linnet/matrix/cuda/check.h"

namespace linnet::cuda {
namespace {

/// The driver's libraries come with the machine, not with the toolkit, so none is linked. Null if
/// the library or the function is absent.
template <typename Function>
Function* Find(const char* library, const char* name) {
  void* loaded = dlopen(library, RTLD_LAZY);
  return loaded != nullptr ? reinterpret_cast<Function*>(dlsym(loaded, name)) : nullptr;
}

/// Each card's free memory, or 0 where NVML does not tell. CUDA itself tells only of an open card.
std::vector<uint64_t> FreeMemoryOfEach(int count) {
  struct Memory {
    uint64_t total, available, used;
  };
  constexpr const char* kNvml = "libnvidia-ml.so.1";
  constexpr int kSuccess = 0;
  auto* start = Find<int()>(kNvml, "nvmlInit_v2");
  auto* find_card = Find<int(const char*, void**)>(kNvml, "nvmlDeviceGetHandleByPciBusId_v2");
  auto* measure = Find<int(void*, Memory*)>(kNvml, "nvmlDeviceGetMemoryInfo");
  auto* stop = Find<int()>(kNvml, "nvmlShutdown");
  std::vector<uint64_t> available(count);
  if (start == nullptr || start() != kSuccess) return available;
  for (int index = 0; index < count; ++index) {
    // NVML numbers the cards in its own way, and counts the hidden ones.
    std::array<char, 32> bus{};
    void* card = nullptr;
    Memory memory{};
    if (cudaDeviceGetPCIBusId(bus.data(), bus.size(), index) == cudaSuccess &&
        find_card(bus.data(), &card) == kSuccess && measure(card, &memory) == kSuccess)
      available[index] = memory.available;
  }
  stop();
  return available;
}

void SetContext(CUcontext context) {
  static auto* const set = Find<decltype(cuCtxSetCurrent)>("libcuda.so.1", "cuCtxSetCurrent");
  set(context);
}

}  // namespace

std::vector<int> CardsByPreference() {
  int count = 0;
  Check(cudaGetDeviceCount(&count), "list the GPUs");
  // The ranks of one job start together, and would all see the same GPU as the emptiest.
  const char* rank = std::getenv("OMPI_COMM_WORLD_LOCAL_RANK");
  if (rank != nullptr && count > 0) return {ParseNumber<int>(rank).value_or(0) % count};
  std::vector<int> cards(count);
  std::iota(cards.begin(), cards.end(), 0);
  if (count > 1) {
    const std::vector<uint64_t> available = FreeMemoryOfEach(count);
    std::ranges::stable_sort(cards, std::greater(), [&](int card) { return available[card]; });
  }
  return cards;
}

CUcontext CurrentContext() {
  static auto* const get = Find<decltype(cuCtxGetCurrent)>("libcuda.so.1", "cuCtxGetCurrent");
  CUcontext context = nullptr;
  get(&context);
  return context;
}

ContextScope::ContextScope(CUcontext context) : outer_(CurrentContext()) { SetContext(context); }
ContextScope::~ContextScope() { SetContext(outer_); }

}  // namespace linnet::cuda
