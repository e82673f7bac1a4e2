#include "linnet/matrix/cpu/cpu-backend.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <map>

#include "linnet/matrix/cpu/cpu-inference.h"
#include "linnet/matrix/cpu/cpu-kernels.h"
#include "linnet/matrix/cpu/cpu-products.h"
#include "linnet/matrix/cpu/cpu-threads.h"
#include "linnet/matrix/matrix-buffer.h"

namespace linnet {
namespace cpu {
namespace {

constexpr int64_t kHugePage = int64_t{2} << 20;

/// Calls `work(row, bytes)` for each row, or once if the rows are adjacent.
template <typename Work>
void ForRuns(ConstMatrixView view, bool dense, const Work& work) {
  const size_t row_bytes = static_cast<size_t>(view.NumCols()) * SizeOf(view.Type());
  if (dense) {
    work(0, row_bytes * view.NumRows());
  } else {
    for (int row = 0; row < view.NumRows(); ++row) work(row, row_bytes);
  }
}

/// Below fp32, attention is in 16-bit integers.
const HeadKernels& HeadKernelsAt(Target target, Encoding encoding) {
  const bool narrow = encoding != Encoding::kFloat;
  const bool lacks_vnni = target == Target::kAvx512 && !HasEncoding(target, Encoding::kInt8);
  return HeadKernelsFor(narrow && lacks_vnni ? Target::kAvx2 : target, narrow);
}

class CpuBackend final : public Backend {
 public:
  using Family = std::map<Precision, Backend*>;

  CpuBackend(Target target, std::string name, Encoding encoding, const Family& family)
      : name_(std::move(name)),
        family_(family),
        run_kernel_(KernelRunnerFor(target)),
        products_(target, encoding),
        inference_(products_.PackedFloats(), HeadKernelsAt(target, encoding),
                   ImageKernelsFor(target)) {}

  std::string Name() const override { return name_; }
  Backend* AtPrecision(Precision precision) override {
    return family_.contains(precision) ? family_.at(precision) : nullptr;
  }
  bool IsGpu() const override { return false; }

  std::byte* Allocate(int64_t bytes) override {
    // Huge pages spare a large matrix most of its page faults and TLB misses. Only the first is
    // taken in part: rounding up a model's many matrices would waste much.
    const bool large = bytes >= kHugePage / 4;
    const int64_t size = large ? std::max(bytes, kHugePage) : bytes;
    void* memory = nullptr;
    Require(posix_memalign(&memory, large ? kHugePage : kCacheLine, size) == 0,
            "out of memory: a matrix needs {} MB", bytes >> 20);
    if (large) madvise(memory, size / kHugePage * kHugePage, MADV_HUGEPAGE);
    return static_cast<std::byte*>(memory);
  }

  void Free(std::byte* memory, int64_t /*bytes*/) noexcept override { std::free(memory); }

  void Copy(ConstMatrixView from, MatrixView to) override {
    ForRuns(to, from.IsDense() && to.IsDense(), [&](int row, size_t bytes) {
      std::memmove(to.Rows(row, 1).Data(), from.Rows(row, 1).Data(), bytes);
    });
  }

  void SetZero(MatrixView out) override {
    ForRuns(out, out.IsDense(),
            [&](int row, size_t bytes) { std::memset(out.Rows(row, 1).Data(), 0, bytes); });
  }

  void Synchronize() noexcept override {}

  void Run(const KernelCall& call) override {
    Require(!kIsRuntime || call.type != DataType::kDouble,
            "the runtime library does not compute in double");
    ForRanges(call.rows, int64_t{call.rows} * call.cols * call.effort / kElementsPerThread,
              [&](int first, int end) { run_kernel_(call, first, end); });
  }

  void Multiply(const GeneralProduct& product) override { products_.Multiply(product); }

  bool TryMultiplyAndUpdate(const GeneralProduct& product,
                            const kernels::MomentumUpdate& update) override {
    return products_.TryMultiplyAndUpdate(product, update);
  }

  ConstMatrixView Pack(ConstMatrixView weights, Transpose transpose,
                       MatrixBuffer& storage) override {
    return products_.Pack(weights, transpose, storage);
  }

  void Multiply(const PackedProduct& product) override { products_.Multiply(product); }

  const InferenceKernels* Inference() const override { return &inference_; }
  int NumTeams() const override { return NumThreads(); }
  void RunTasks(int count, FunctionRef<void(int)> task) override { ParallelFor(count, task); }

 private:
  std::string name_;
  const Family& family_;
  KernelRunner* run_kernel_;
  Products products_;
  CpuInference inference_;
};

Device OpenTarget(Target target, const std::string& name) {
  // The back ends are never destroyed, because a static matrix may outlive any other owner.
  auto& family = *new CpuBackend::Family;
  family[Precision::kFp32] = new CpuBackend(target, name, Encoding::kFloat, family);
  if (target != Target::kBaseline) {
    const Encoding bf16 = PrefersBf16Dot(target) ? Encoding::kBf16Dot : Encoding::kBf16Widened;
    family[Precision::kBf16] = new CpuBackend(target, name + " at bf16", bf16, family);
  }
  if (target != Target::kBaseline || HasEncoding(target, Encoding::kInt8))
    family[Precision::kInt8] = new CpuBackend(target, name + " at int8", Encoding::kInt8, family);
  return Device(family[Precision::kFp32]);
}

}  // namespace
}  // namespace cpu

std::vector<Device> OpenCpuDevices() {
  using cpu::Target;
  std::vector<Device> devices;
#if HWY_ARCH_X86
  // What Highway compiles these targets with. Its own test is in its library, whose start takes
  // milliseconds.
  const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                    __builtin_cpu_supports("bmi2");
  const bool avx512 = avx2 && __builtin_cpu_supports("avx512vl") &&
                      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw");
  if (avx512) devices.push_back(cpu::OpenTarget(Target::kAvx512, "avx512"));
  if (avx2) devices.push_back(cpu::OpenTarget(Target::kAvx2, "avx2"));
#endif
  devices.push_back(cpu::OpenTarget(Target::kBaseline, "baseline"));
  return devices;
}

}  // namespace linnet
