// The CUDA module: liblinnet opens it on first use, and calls LinnetOpenCuda.
#include <algorithm>
#include <cstring>
#include <map>

#include "linnet/matrix/backend.h"
#include "linnet/matrix/cuda/gpu.h"
#include "linnet/matrix/epilogue.h"
#include "linnet/matrix/kernels/list.h"
#include "linnet/matrix/matrix-buffer.h"
#include "linnet/matrix/ops/basic.h"

namespace linnet::cuda {
namespace {

template <typename Args>
void StoreArgs(const void* from, RowKernel& command) {
  static_assert(sizeof(Args) <= sizeof(command.args));
  Args args = *static_cast<const Args*>(from);
#if __has_builtin(__builtin_clear_padding)
  // Stray bytes would make equal commands differ. Without this, fewer runs become graphs.
  __builtin_clear_padding(&args);
#endif
  std::memcpy(command.args.data(), &args, sizeof(args));
}

template <typename... Kernels>
RowKernel CommandFor(const KernelCall& call, kernels::List<Kernels...> /*list*/) {
  static constexpr void (*kTable[])(const void*, RowKernel&) = {&StoreArgs<Kernels>...};
  RowKernel command{call.kernel, call.type, call.rows, call.cols,
                    static_cast<int>(call.accesses.size())};
  std::ranges::copy(call.accesses, command.accesses.begin());
  kTable[call.kernel](call.args, command);
  return command;
}

Transfer TransferOf(ConstMatrixView from, MatrixView to) {
  if (from.IsDense() && to.IsDense())
    return {from.Data(), 0, to.Data(), 0, RowBytes(to) * to.NumRows(), 1};
  return {from.Data(), Pitch(from), to.Data(), Pitch(to), RowBytes(to), to.NumRows()};
}

const float* Floats(ConstMatrixView view) { return reinterpret_cast<const float*>(view.Data()); }

Gemm::Operand OperandOf(ConstMatrixView view, Transpose transpose, int batch_rows) {
  return {
      view.Data(),      view.Stride(), view.NumRows(), view.NumCols(), transpose == Transpose::kYes,
      /*narrow=*/false, batch_rows};
}

/// A card at one precision.
class CudaBackend final : public Backend, RecurrentKernels {
 public:
  using Family = std::map<Precision, Backend*>;

  CudaBackend(Gpu& gpu, Precision precision, const Family& family)
      : gpu_(gpu), precision_(precision), family_(family) {}

  std::string Name() const override {
    return precision_ == Precision::kFp32
               ? gpu_.Name()
               : fmt::format("{} at {}", gpu_.Name(), NameOf(precision_));
  }
  bool IsGpu() const override { return true; }
  Backend* AtPrecision(Precision precision) override {
    return family_.contains(precision) ? family_.at(precision) : nullptr;
  }

  std::byte* Allocate(int64_t bytes) override { return gpu_.Allocate(bytes); }
  void Free(std::byte* memory, int64_t bytes) noexcept override { gpu_.Free(memory, bytes); }

  void Copy(ConstMatrixView from, MatrixView to) override {
    if (!from.GetDevice().IsGpu()) {
      gpu_.Upload(from, to);
    } else if (!to.GetDevice().IsGpu()) {
      gpu_.Download(from, to);
    } else {
      CopyWithin(from, to);
    }
  }

  void SetZero(MatrixView out) override { gpu_.Add(TransferOf({}, out)); }
  void Synchronize() noexcept override { gpu_.Synchronize(); }
  void Run(const KernelCall& call) override { gpu_.Add(CommandFor(call, kernels::All())); }

  void Multiply(const GeneralProduct& product) override { Multiply(product, {}, {}); }

  ConstMatrixView Pack(ConstMatrixView weights, Transpose /*transpose*/,
                       MatrixBuffer& storage) override {
    return IsNarrow(weights) ? Narrowed(weights, storage) : weights;
  }

  void Multiply(const PackedProduct& product) override {
    Multiply({1, product.in, Transpose::kNo, product.original, product.transpose,
              product.write == Write::kAdd ? 1.0 : 0.0, product.out, product.bias},
             product.packed, product.epilogue != nullptr ? *product.epilogue : Epilogue());
  }

  void RunTasks(int count, FunctionRef<void(int)> task) override {
    if (count == 2) {
      gpu_.RunSideBySide(task);
    } else {
      for (int index = 0; index < count; ++index) task(index);
    }
  }

  void RunTogether(FunctionRef<void()> work) override { gpu_.RunTogether(work); }
  RecurrentKernels* Recurrent() override { return this; }
  std::string StepDown() override { return gpu_.StepDown(); }
  int StepsAhead() const override { return 32; }

 private:
  bool LoopFits(const Cell& cell, int cells) override {
    return gpu_.ChooseLoop(precision_, cell, cells, /*backward=*/false) != nullptr &&
           gpu_.ChooseLoop(precision_, cell, cells, /*backward=*/true) != nullptr;
  }

  void Run(const LoopCall& call) override {
    gpu_.Add(Loops{gpu_.ChooseLoop(precision_, call.cell, call.cells, call.backward), 1, {call}});
  }

  void Run(const FrameCall& call) override { gpu_.Add(call); }

  /// CUDA's copies must not overlap, and a buffer may be assigned a part of itself.
  void CopyWithin(ConstMatrixView from, MatrixView to) {
    if (from.Data() == to.Data() && from.Stride() == to.Stride()) return;
    const auto end = [](ConstMatrixView view) {
      return view.Data() + (view.NumRows() - 1) * Pitch(view) + RowBytes(view);
    };
    MatrixBuffer between;
    if (from.Data() < end(to) && to.Data() < end(from)) from = between.Assign(from);
    gpu_.Add(TransferOf(from, to));
  }

  bool IsNarrow(ConstMatrixView operand) const {
    return operand.Type() == DataType::kFloat &&
           (precision_ == Precision::kBf16 || precision_ == Precision::kFp16);
  }

  /// Two values in each float.
  ConstMatrixView Narrowed(ConstMatrixView values, MatrixBuffer& storage) {
    const int stride = NarrowStride(values.NumCols());
    const MatrixView out = storage.Resize(values.NumRows(), stride / 2, values);
    gpu_.Add(Narrow{precision_, Floats(values), values.Stride(), out.Data(), stride,
                    values.NumRows(), values.NumCols()});
    return out;
  }

  bool TryFewRows(const GeneralProduct& p) {
    constexpr int kFewRows = 4;
    if (p.out.NumRows() > kFewRows || p.batch.count > 1 || p.out.Type() != DataType::kFloat ||
        p.alpha != 1 || (p.beta != 0 && p.beta != 1) || p.transpose_a != Transpose::kNo ||
        p.transpose_b != Transpose::kYes)
      return false;
    gpu_.Add(FewRowsProduct{Floats(p.a), Floats(p.b), p.bias.Empty() ? nullptr : Floats(p.bias),
                            reinterpret_cast<float*>(p.out.Data()), p.a.Stride(), p.b.Stride(),
                            p.out.Stride(), p.out.NumRows(), p.out.NumCols(), p.a.NumCols(),
                            p.beta == 1});
    return true;
  }

  /// `packed_b` may be empty.
  void Multiply(const GeneralProduct& p, ConstMatrixView packed_b, Epilogue epilogue) {
    if (TryFewRows(p)) {
      epilogue.Apply(p.out);
      return;
    }
    Gemm gemm{.type = p.out.Type(),
              .precision = precision_,
              .alpha = p.alpha,
              .beta = p.beta,
              .a = OperandOf(p.a, p.transpose_a, p.batch.a_rows),
              .b = OperandOf(p.b, p.transpose_b, p.batch.b_rows),
              .out = p.out.Data(),
              .out_stride = p.out.Stride(),
              .rows = p.out.NumRows(),
              .cols = p.out.NumCols(),
              .batches = p.batch.count,
              .out_batch_rows = p.batch.out_rows};
    if (!packed_b.Empty() && IsNarrow(p.b)) {
      gemm.b.data = packed_b.Data();
      gemm.b.stride = 2 * packed_b.Stride();
      gemm.b.narrow = true;
    }
    // cuBLASLt can end a product of floats with its bias and a ReLU. Before 12.8.4 it gets that
    // wrong for a single row or column.
    const bool fuses = p.out.Type() == DataType::kFloat && gemm.rows > 1 && gemm.cols > 1;
    if (fuses && !p.bias.Empty()) gemm.bias = p.bias.Data();
    gemm.relu =
        fuses && epilogue.activation && epilogue.activation->kind == Activation::Kind::kRelu;
    if (gemm.relu) epilogue.activation.reset();
    gpu_.Add(gemm);
    if (!fuses && !p.bias.Empty()) Add(p.bias, p.out);
    epilogue.Apply(p.out);
  }

  Gpu& gpu_;
  Precision precision_;
  const Family& family_;
};

Backend* OpenBackends() {
  Gpu* gpu = Gpu::Open();
  if (gpu == nullptr) return nullptr;
  auto& family = *new CudaBackend::Family;
  for (const Precision precision :
       {Precision::kFp32, Precision::kTf32, Precision::kBf16, Precision::kFp16}) {
    if (gpu->HasBf16AndTf32() || precision == Precision::kFp32 || precision == Precision::kFp16)
      family[precision] = new CudaBackend(*gpu, precision, family);
  }
  return family[Precision::kFp32];
}

}  // namespace
}  // namespace linnet::cuda

extern "C" linnet::Backend* LinnetOpenCuda() { return linnet::cuda::OpenBackends(); }
