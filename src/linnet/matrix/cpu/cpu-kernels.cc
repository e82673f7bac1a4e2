// The shared kernels on Highway vectors. Highway includes this file again for each target.
#include "linnet/matrix/cpu/cpu-kernels.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "linnet/base/error.h"
#include "linnet/base/random.h"
#include "linnet/matrix/kernels/list.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "linnet/matrix/cpu/cpu-kernels.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#define LINNET_KERNEL HWY_INLINE
#define LINNET_UNROLL _Pragma("GCC unroll 4")

HWY_BEFORE_NAMESPACE();
namespace linnet::cpu::HWY_NAMESPACE {
namespace {

#include "linnet/matrix/cpu/simd-inl.h"
#include "linnet/matrix/cpu/simd-math-inl.h"
#include "linnet/matrix/kernels/row-inl.h"

/// One core takes a whole row, a vector at a time.
template <typename T>
struct VectorTeam : RowOwner<T> {
  using Value = Simd<T>;
  using Tag = typename Value::Tag;

  struct Piece {
    int first;
    int size;

    HWY_INLINE Value Load(const T* row) const { return LoadUpTo(row + first, size - first); }
    HWY_INLINE void Store(Value value, T* row) const {
      StoreUpTo(value, row + first, size - first);
    }
    HWY_INLINE Value Or(Value value, T fill) const {
      if (size - first >= Value::kLanes) return value;
      return Select(hn::FirstN(Tag(), size - first), value, Value(fill));
    }
  };

  HWY_INLINE static Strided<Piece> Over(int count) { return {0, Value::kLanes, count}; }
  HWY_INLINE static Strided<int> Each(int count) { return {0, 1, count}; }
  HWY_INLINE static T Sum(Value value) { return hn::GetLane(hn::SumOfLanes(Tag(), value.raw)); }
  HWY_INLINE static T Max(Value value) { return hn::GetLane(hn::MaxOfLanes(Tag(), value.raw)); }
  HWY_INLINE static double SumEach(double number) { return number; }
  HWY_INLINE static int MaxEach(int number) { return number; }
  HWY_INLINE static bool Leads() { return true; }
  HWY_INLINE static void Sync() {}
};

#include "linnet/matrix/kernels/all-inl.h"

template <typename Args, typename T>
void RunRows(const KernelCall& call, int first, int end) {
  // Copies, so that the compiler knows that no store changes them.
  const Args args = *static_cast<const Args*>(call.args);
  const int cols = call.cols;
  for (int row = first; row < end; ++row) Run(args, VectorTeam<T>{{row, cols}});
}

template <typename Args, typename T>
constexpr KernelRunner* RunnerOf() {
  if constexpr (kIsRuntime && kernels::ForTraining::kHas<Args>) {
    return nullptr;
  } else {
    return &RunRows<Args, T>;
  }
}

template <typename T, typename... Kernels>
KernelRunner* Find(int kernel, kernels::List<Kernels...> /*list*/) {
  static constexpr KernelRunner* kTable[] = {RunnerOf<Kernels, T>()...};
  return kTable[kernel];
}

void RunAnyKernel(const KernelCall& call, int first, int end) {
  using Wider = std::conditional_t<kIsRuntime, float, double>;
  const auto find = call.type == DataType::kFloat ? Find<float>(call.kernel, kernels::All())
                                                  : Find<Wider>(call.kernel, kernels::All());
  Require(!kIsRuntime || find != nullptr, "the runtime library does not train");
  find(call, first, end);
}

}  // namespace
}  // namespace linnet::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace linnet::cpu {

KernelRunner* KernelRunnerFor(Target target) { return LINNET_FOR_TARGET(target, RunAnyKernel); }

}  // namespace linnet::cpu
#endif
