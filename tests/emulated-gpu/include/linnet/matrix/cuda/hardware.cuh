// Stands in for the file of this name, and for what nvcc builds in.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <bit>
#include <cmath>
#include <cstring>

#include "machine.h"
#include "threads.h"

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming): CUDA's names.
#undef __shared__
#undef __launch_bounds__
#undef __grid_constant__
#define __shared__ static  // Kernels that use it have their blocks run one by one.
#define __launch_bounds__(...)
#define __grid_constant__
#define threadIdx (::linnet::emulated::current->index)
#define blockIdx (::linnet::emulated::current->block->index)
#define blockDim (::linnet::emulated::current->team->block_size)
#define gridDim (::linnet::emulated::current->team->grid_size)

namespace linnet::cuda {

using emulated::current;

inline void __syncthreads() { current->block->meeting.Attend(); }
inline void __syncwarp() { current->warp->meeting.Attend(); }
inline float __expf(float x) { return std::exp(x); }
inline float __fdividef(float a, float b) { return a / b; }
inline unsigned __float_as_uint(float x) { return std::bit_cast<unsigned>(x); }
auto __ldg(const auto* from) { return *from; }

template <typename T>
T __shfl_xor_sync(unsigned /*mask*/, T value, int lanes) {
  emulated::Warp::Word word{};
  std::memcpy(word.data(), &value, sizeof(value));
  const auto all = emulated::Share(word);
  std::memcpy(&value, all[current->lane ^ lanes].data(), sizeof(value));
  return value;
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

inline constexpr bool kHasAsyncCopies = true;
inline constexpr bool kHasClusters = true;
// At each spin, all the other threads get a turn.
inline constexpr unsigned kMostSpins = 1 << 8;

template <typename Args>
cudaError_t Launch(void (*kernel)(Args), const cudaLaunchConfig_t& config, const Args& args) {
  static_assert(sizeof(Args) <= 32764, "the limit of a kernel's arguments");
  return emulated::Queue(reinterpret_cast<const void*>(kernel), config, [=] { kernel(args); });
}

inline unsigned Pinned(unsigned value) { return value; }
inline uint4* DynamicSharedMemory() { return current->block->shared.data(); }
inline unsigned SharedAddress(const void* pointer) {
  return static_cast<const char*>(pointer) - reinterpret_cast<char*>(DynamicSharedMemory());
}

inline void EndCopyGroup() {
  current->copy_groups.resize(std::max<size_t>(current->copy_groups.size(), 1) + 1);
}

/// The copy happens as late as it may.
inline void CopyAhead(float* to, const float* from) {
  if (current->copy_groups.empty()) current->copy_groups.emplace_back();
  current->copy_groups.back().emplace_back(to, from);
  *to = NAN;
}

template <int kLatest>
void AwaitAllCopyGroupsBut() {
  for (auto& groups = current->copy_groups; groups.size() > kLatest + 1;
       groups.erase(groups.begin())) {
    for (const auto& [to, from] : groups.front()) *to = *from;
  }
}

/// The fragments of PTX's mma.m16n8k16.
template <typename T>
void MultiplyTile(const unsigned* a, unsigned b0, unsigned b1, float* d) {
  const auto all = emulated::Share({a[0], a[1], a[2], a[3], b0, b1});
  const auto value = [&](int quad, int k, int word) {
    T pair[2];
    std::memcpy(static_cast<void*>(pair), &all[4 * quad + k % 8 / 2][word], sizeof(pair));
    return static_cast<float>(pair[k % 2]);
  };
  for (int i = 0; i < 4; ++i) {
    const int col = current->lane % 4 * 2 + i % 2;
    for (int k = 0; k < 16; ++k)
      d[i] += value(current->lane / 4, k, i / 2 + k / 8 * 2) * value(col, k, 4 + k / 8);
  }
}

inline void StorePacket(uint4* to, uint4 packet) { *to = packet; }
inline uint4 LoadPacket(const uint4* from) {
  emulated::Yield();
  return *from;
}

inline unsigned StartBarriers() {
  current->team->meeting.Attend();
  return 0;
}

inline void AwaitCluster() { current->team->meeting.Attend(); }

inline void SendPacket(unsigned peer, unsigned to, unsigned barrier, uint4 packet) {
  static const bool is_lost = emulated::HasFault("lost-packets");
  if (is_lost) return;
  emulated::Block& block = current->team->blocks.at(peer);
  if (block.meeting.members == 0) emulated::Fail("a packet for a block that has ended");
  block.shared.at(to / sizeof(packet)) = packet;
  block.barriers.at(barrier / 8).Count(-static_cast<int>(sizeof(packet)));
}

inline void ExpectBytes(unsigned barrier, unsigned bytes) {
  current->block->barriers.at(barrier / 8).told = true;
  current->block->barriers.at(barrier / 8).Count(static_cast<int>(bytes));
}

inline bool PhaseHasEnded(unsigned barrier, unsigned parity) {
  emulated::Yield();
  return current->block->barriers.at(barrier / 8).phase % 2 != parity;
}

}  // namespace linnet::cuda
