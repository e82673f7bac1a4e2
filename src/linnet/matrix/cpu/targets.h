// The instruction sets that the kernels are compiled for. Include this before Highway.
#pragma once

#include <hwy/detect_compiler_arch.h>

// Each target costs build time, so x86 gets AVX-512, AVX2 and the compiler's baseline. Arm gets
// NEON: SVE's vectors have no size, and cannot be members of a class.
#if HWY_ARCH_X86
#define HWY_DISABLED_TARGETS (~(HWY_AVX3 | HWY_AVX2 | HWY_STATIC_FALLBACKS))
#else
#define HWY_COMPILE_ONLY_STATIC
#define HWY_DISABLED_TARGETS (HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128)
#endif
#define HWY_STATIC_FALLBACKS (HWY_EMU128 | HWY_SCALAR)

#include <cstdint>

namespace linnet::cpu {

/// The runtime library has no OpenBLAS, and leaves out the kernels on doubles.
#ifdef LINNET_RUNTIME
inline constexpr bool kIsRuntime = true;
#else
inline constexpr bool kIsRuntime = false;
#endif

enum class Target : uint8_t { kAvx512, kAvx2, kBaseline };

}  // namespace linnet::cpu

/// The instance of `name` that was compiled for a Target.
#if HWY_ARCH_X86
#define LINNET_FOR_TARGET(target, name)                      \
  ((target) == ::linnet::cpu::Target::kAvx512 ? N_AVX3::name \
   : (target) == ::linnet::cpu::Target::kAvx2 ? N_AVX2::name \
                                              : HWY_STATIC_DISPATCH(name))
#else
#define LINNET_FOR_TARGET(target, name) ((void)(target), HWY_STATIC_DISPATCH(name))
#endif
