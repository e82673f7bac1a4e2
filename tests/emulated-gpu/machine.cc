// The calls of CUDA's runtime, its driver and NVML that list cards and select one.
#include "machine.h"

#include <cuda.h>
#include <cuda_runtime_api.h>

#include <algorithm>
#include <array>
#include <cstdio>

#include "linnet/base/text.h"

// NOLINTBEGIN(readability-identifier-naming,readability-inconsistent-declaration-parameter-name):
// NVIDIA's.
struct CUctx_st {
  uint64_t free_bytes;
  bool held;
};

namespace {

constexpr const char* kCardsVariable = "LINNET_EMULATED_CARDS";

constexpr std::array<linnet::emulated::CardModel, 4> kModels = {{
    {"h100", 9, 0, 132, 227 << 10},
    {"t4", 7, 5, 40, 64 << 10},
    {"a100", 8, 0, 108, 163 << 10},
    {"rtx4090", 8, 9, 128, 99 << 10},
}};

thread_local CUcontext current_context = nullptr;

std::vector<CUctx_st>& Cards() {
  static auto& cards = *[] {
    auto* listed = new std::vector<CUctx_st>;
    const char* setting = std::getenv(kCardsVariable);
    for (const std::string& card : linnet::Split(setting != nullptr ? setting : "8"))
      listed->push_back({std::stoul(card) << 30, card.ends_with('!')});
    return listed;
  }();
  return cards;
}

}  // namespace

namespace linnet::emulated {

const CardModel& TheModel() {
  const char* name = std::getenv("LINNET_EMULATED_MODEL");
  if (name == nullptr) return kModels.front();
  return kModels.at(std::ranges::find(kModels, name, &CardModel::name) - kModels.begin());
}

const CardModel& ClaimedModel() { return HasFault("boasts") ? kModels.front() : TheModel(); }

int64_t FreeBytes() { return static_cast<int64_t>(current_context->free_bytes); }

bool HasFault(std::string_view name) {
  const char* fault = std::getenv("LINNET_EMULATED_FAULT");
  return fault != nullptr && fault == name;
}

bool CardIsCurrent() { return current_context != nullptr; }

}  // namespace linnet::emulated

cudaError_t cudaGetDeviceCount(int* count) {
  *count = static_cast<int>(Cards().size());
  return *count > 0 ? cudaSuccess : cudaErrorNoDevice;
}

cudaError_t cudaSetDevice(int index) {
  CUctx_st& card = Cards().at(index);
  if (card.held) return cudaErrorDevicesUnavailable;
  if (std::getenv(kCardsVariable) != nullptr) std::fprintf(stderr, "opened card %d\n", index);
  current_context = &card;
  return cudaSuccess;
}

cudaError_t cudaDeviceGetPCIBusId(char* bus, int size, int index) {
  std::snprintf(bus, size, "%d:00.0", index);
  return cudaSuccess;
}

CUresult cuCtxGetCurrent(CUcontext* context) {
  *context = current_context;
  return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext context) {
  current_context = context;
  return CUDA_SUCCESS;
}

extern "C" {

int nvmlInit_v2() { return linnet::emulated::HasFault("nvml") ? 1 : 0; }
int nvmlShutdown() { return 0; }

int nvmlDeviceGetHandleByPciBusId_v2(const char* bus, CUctx_st** card) {
  *card = &Cards().at(std::stoi(bus));
  return 0;
}

/// The bytes in all, free and used.
int nvmlDeviceGetMemoryInfo(const CUctx_st* card, uint64_t* memory) {
  memory[1] = card->free_bytes;
  return 0;
}
}
// NOLINTEND(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
