#include "linnet/matrix/cpu/cpu-backend.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <limits>

#include "linnet/base/thread-pool.h"
#include "linnet/matrix/cpu/blas.h"
#include "linnet/matrix/cpu/cpu-kernels.h"
#include "linnet/matrix/cpu/packed-gemm.h"
#include "linnet/matrix/matrix-buffer.h"

// After targets.h, which configures it.
#include <hwy/targets.h>

#if HWY_ARCH_X86
#include <xmmintrin.h>
#endif

namespace linnet {
namespace cpu {
namespace {

constexpr int64_t kCacheLine = 64;
constexpr int64_t kHugePage = int64_t{2} << 20;
// Below these amounts of work for each thread, handing it over costs more than it saves.
constexpr int64_t kElementsPerThread = 16'384;
constexpr int64_t kMultiplicationsPerThread = 400'000;

/// Decaying gradients reach denormal numbers, which x86 handles a hundred times slower. They count
/// as zero inside our kernels only, so a host program's arithmetic does not change.
class FlushDenormals {
#if HWY_ARCH_X86
 public:
  FlushDenormals() : saved_(_mm_getcsr()) { _mm_setcsr(saved_ | kFlushResultsAndInputs); }
  ~FlushDenormals() { _mm_setcsr(saved_); }

 private:
  static constexpr unsigned kFlushResultsAndInputs = 0x8040;
  unsigned saved_;
#endif
};

/// Cuts [0, count) into a range for each thread, but into no more than `most`.
template <typename Work>
void ForRanges(int count, int64_t most, const Work& work) {
  const int ranges =
      most < 2 ? 1 : static_cast<int>(std::min<int64_t>({most, count, NumThreads()}));
  const auto run = [&](int64_t range) {
    [[maybe_unused]] const FlushDenormals flush;
    work(static_cast<int>(count * range / ranges), static_cast<int>(count * (range + 1) / ranges));
  };
  if (ranges == 1) {
    run(0);
  } else {
    ParallelFor(ranges, run);
  }
}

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

class CpuBackend final : public Backend {
 public:
  CpuBackend(Target target, const char* name)
      : name_(name),
        run_kernel_(KernelRunnerFor(target)),
        float_gemm_(PackedGemmFor(target, DataType::kFloat)),
        double_gemm_(PackedGemmFor(target, DataType::kDouble)) {}

  std::string Name() const override { return name_; }
  bool IsGpu() const override { return false; }

  std::byte* Allocate(int64_t bytes) override {
    // Huge pages spare a large matrix most of its page faults and TLB misses.
    const bool large = bytes >= kHugePage / 4;
    const int64_t unit = large ? kHugePage : kCacheLine;
    const int64_t size = (bytes + unit - 1) / unit * unit;
    void* memory = std::aligned_alloc(unit, size);
    Require(memory != nullptr, "out of memory: a matrix needs {} MB", bytes >> 20);
    if (large) madvise(memory, size, MADV_HUGEPAGE);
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
    ForRanges(call.rows, int64_t{call.rows} * call.cols / kElementsPerThread,
              [&](int first, int end) { run_kernel_(call, first, end); });
  }

  void Multiply(const GeneralProduct& product) override {
    const int64_t work = product.a.Size() * product.out.NumCols();
    ForRanges(product.out.NumRows(), work / kMultiplicationsPerThread, [&](int first, int end) {
      GeneralProduct part = product;
      part.a = product.transpose_a == Transpose::kYes ? product.a.Cols(first, end - first)
                                                      : product.a.Rows(first, end - first);
      part.out = product.out.Rows(first, end - first);
      BlasMultiply(part);
    });
  }

  ConstMatrixView Pack(ConstMatrixView weights, Transpose transpose,
                       MatrixBuffer& storage) override {
    const PackedGemm& gemm = GemmFor(weights);
    const bool transposed = transpose == Transpose::kYes;
    const int inner = transposed ? weights.NumCols() : weights.NumRows();
    const int cols = transposed ? weights.NumRows() : weights.NumCols();
    Require(inner <= std::numeric_limits<int>::max() / gemm.panel_width,
            "cannot multiply by weights with {} inputs", inner);
    const int panels = (cols - 1) / gemm.panel_width + 1;
    const MatrixView packed = storage.Resize(panels, inner * gemm.panel_width, weights);
    ForRanges(panels, weights.Size() / kElementsPerThread,
              [&](int first, int end) { gemm.pack(weights, transpose, packed, first, end); });
    return packed;
  }

  void Multiply(const PackedProduct& product) override {
    const PackedGemm& gemm = GemmFor(product.in);
    const int panels = product.packed.NumRows();
    const int rows = product.in.NumRows();
    // A few rows take about as long as one: the time goes on reading the weights.
    const int64_t most = std::max(rows, 4) * product.packed.Size() / kMultiplicationsPerThread;
    if (rows < product.out.NumCols()) {
      ForRanges(panels, most, [&](int first, int end) { gemm.multiply(product, first, end); });
      return;
    }
    ForRanges(rows, most, [&](int first, int end) {
      PackedProduct part = product;
      part.in = product.in.Rows(first, end - first);
      part.out = product.out.Rows(first, end - first);
      gemm.multiply(part, 0, panels);
    });
  }

  void RunTasks(int count, FunctionRef<void(int)> task) override { ParallelFor(count, task); }

 private:
  const PackedGemm& GemmFor(ConstMatrixView view) const {
    return view.Type() == DataType::kFloat ? float_gemm_ : double_gemm_;
  }

  const char* name_;
  KernelRunner* run_kernel_;
  PackedGemm float_gemm_;
  PackedGemm double_gemm_;
};

}  // namespace
}  // namespace cpu

std::vector<Device> OpenCpuDevices() {
  using cpu::Target;
  // The back ends are never destroyed, because a static matrix may outlive any other owner.
  std::vector<Device> devices;
  const int64_t supported = hwy::SupportedTargets();
  if ((supported & HWY_AVX3) != 0)
    devices.emplace_back(new cpu::CpuBackend(Target::kAvx512, "avx512"));
  if ((supported & HWY_AVX2) != 0) devices.emplace_back(new cpu::CpuBackend(Target::kAvx2, "avx2"));
  devices.emplace_back(new cpu::CpuBackend(Target::kBaseline, "baseline"));
  return devices;
}

}  // namespace linnet
