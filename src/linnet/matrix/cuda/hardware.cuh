// All that only nvcc and a real GPU understand: launches, and instructions that C++ lacks. The
// tests put a stand-in of this file before it, to run every kernel on the CPU.
#pragma once

#include <cooperative_groups.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_pipeline.h>

#include <cstdint>
#include <type_traits>

namespace linnet::cuda {

// What the architecture that is being compiled for has.
#ifdef __CUDA_ARCH__
inline constexpr bool kHasAsyncCopies = __CUDA_ARCH__ >= 800;
inline constexpr bool kHasClusters = __CUDA_ARCH__ >= 900;
#else
inline constexpr bool kHasAsyncCopies = false;
inline constexpr bool kHasClusters = false;
#endif

/// Seconds' worth of polling for a packet.
inline constexpr unsigned kMostSpins = 1 << 22;

template <typename Args>
cudaError_t Launch(void (*kernel)(Args), const cudaLaunchConfig_t& config, const Args& args) {
  return cudaLaunchKernelEx(&config, kernel, args);
}

/// Hides where a value came from, so that the compiler keeps it in a register instead of reading
/// slow special registers to rebuild it in every step. The whole warp must call it.
__device__ inline unsigned Pinned(unsigned value) {
  return __shfl_sync(~0U, value, threadIdx.x % 32);
}

__device__ inline unsigned SharedAddress(const void* pointer) {
  return __cvta_generic_to_shared(pointer);
}

__device__ inline uint4* DynamicSharedMemory() {
  extern __shared__ uint4 memory[];
  return static_cast<uint4*>(__cvta_shared_to_generic(Pinned(SharedAddress(memory))));
}

// Copies from global to shared memory that the thread does not wait for.
__device__ inline void CopyAhead(float* to, const float* from) {
  __pipeline_memcpy_async(to, from, sizeof(float));
}
__device__ inline void EndCopyGroup() { __pipeline_commit(); }
template <int kLatest>
__device__ void AwaitAllCopyGroupsBut() {
  __pipeline_wait_prior(kLatest);
}

/// d += a * b on the tensor cores: 16 x 16 by 16 x 8, spread over a warp.
template <typename T>
__device__ void MultiplyTile(const unsigned* a, unsigned b0, unsigned b1, float* d) {
#define LINNET_MMA(type)                                        \
  asm("mma.sync.aligned.m16n8k16.row.col.f32." type "." type    \
      ".f32 {%0,%1,%2,%3},{%4,%5,%6,%7},{%8,%9},{%0,%1,%2,%3};" \
      : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])          \
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1))
  if constexpr (std::is_same_v<T, half>) {
    LINNET_MMA("f16");
  } else {
    LINNET_MMA("bf16");
  }
#undef LINNET_MMA
}

// Packets in global memory. Each is written and read whole, and never from a stale cache.
__device__ inline void StorePacket(uint4* to, uint4 p) {
  asm volatile(
      "{.reg .b128 v; mov.b128 v, {%1,%2,%3,%4}; st.relaxed.gpu.global.b128 [%0], v;}" ::"l"(to),
      "r"(p.x), "r"(p.y), "r"(p.z), "r"(p.w)
      : "memory");
}

__device__ inline uint4 LoadPacket(const uint4* from) {
  uint4 p;
  asm volatile("{.reg .b128 v; ld.relaxed.gpu.global.b128 v, [%4]; mov.b128 {%0,%1,%2,%3}, v;}"
               : "=r"(p.x), "=r"(p.y), "=r"(p.z), "=r"(p.w)
               : "l"(from)
               : "memory");
  return p;
}

/// The shared address of two barriers, 8 bytes apart, that count the bytes which arrive from the
/// cluster. Every thread of the cluster must call it.
__device__ inline unsigned StartBarriers() {
  __shared__ uint64_t storage[2];
  const unsigned barriers = Pinned(SharedAddress(storage));
#if __CUDA_ARCH__ >= 900
  if (threadIdx.x < 2)
    asm volatile("mbarrier.init.shared.b64 [%0], 1;" ::"r"(barriers + 8 * threadIdx.x) : "memory");
  cooperative_groups::this_cluster().sync();
#endif
  return barriers;
}

/// Every thread of the cluster must call it.
__device__ inline void AwaitCluster() {
#if __CUDA_ARCH__ >= 900
  cooperative_groups::this_cluster().sync();
#endif
}

/// To a shared address of another block, and counted on its barrier.
__device__ inline void SendPacket(unsigned peer, unsigned to, unsigned barrier, uint4 p) {
  asm volatile(
      "{.reg .b32 to, barrier; mapa.shared::cluster.u32 to, %0, %2; mapa.shared::cluster.u32 "
      "barrier, %1, %2;"
      "st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.v4.b32 [to], {%3,%4,%5,%6}, "
      "[barrier];}" ::"r"(to),
      "r"(barrier), "r"(peer), "r"(p.x), "r"(p.y), "r"(p.z), "r"(p.w)
      : "memory");
}

/// One thread calls this once in each of the barrier's phases.
__device__ inline void ExpectBytes(unsigned barrier, unsigned bytes) {
  asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(barrier), "r"(bytes)
               : "memory");
}

__device__ inline bool PhaseHasEnded(unsigned barrier, unsigned parity) {
  int done;
  asm volatile(
      "{.reg .pred p; mbarrier.try_wait.parity.acquire.cluster.shared::cta.b64 p, [%1], %2;"
      "selp.b32 %0, 1, 0, p;}"
      : "=r"(done)
      : "r"(barrier), "r"(parity)
      : "memory");
  return done != 0;
}

}  // namespace linnet::cuda
