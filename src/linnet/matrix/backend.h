#pragma once

#include <optional>
#include <string>

#include "linnet/base/function-ref.h"
#include "linnet/matrix/kernels/call.h"
#include "linnet/matrix/view.h"

namespace linnet {

namespace kernels {
struct MomentumUpdate;
}  // namespace kernels

struct Epilogue;

/// Products of one shape. Each one's matrices start so many rows after those of the one before.
struct ProductBatch {
  int count = 1;
  int a_rows = 0, b_rows = 0, out_rows = 0;
};

/// out = alpha * op(a) * op(b) + beta * out. With beta 0, there may be a bias for each row.
struct GeneralProduct {
  double alpha;
  ConstMatrixView a;
  Transpose transpose_a;
  ConstMatrixView b;
  Transpose transpose_b;
  double beta;
  MatrixView out;
  ConstMatrixView bias;
  ProductBatch batch;
};

/// A hint of the order in which to read large weights. It does not change the result.
enum class Sweep : uint8_t { kAny, kUp, kDown };

/// out = in * weights, plus `bias` in each row if there is one, or plus `out` under Write::kAdd.
struct PackedProduct {
  ConstMatrixView in;
  ConstMatrixView packed;  // As Backend::Pack left it.
  Transpose transpose;     // As given to Backend::Pack.
  ConstMatrixView bias;
  Write write;
  MatrixView out;
  Sweep sweep;
  ConstMatrixView original;  // What was packed. Only a GPU may read it.
  const Epilogue* epilogue;  // May be null.
};

class InferenceKernels;
class MatrixBuffer;
class RecurrentKernels;

/// What a device provides. Callers have checked the shapes, and nothing is empty.
class Backend {
 public:
  virtual ~Backend() = default;

  virtual std::string Name() const = 0;
  virtual bool IsGpu() const = 0;
  /// The same device with other products, or null if it lacks them.
  virtual Backend* AtPrecision(Precision precision) = 0;
  /// A CPU at that precision, if there is one and it has it. Otherwise this device.
  Backend& Preferring(std::optional<Precision> precision) {
    Backend* other = precision && !IsGpu() ? AtPrecision(*precision) : nullptr;
    return other != nullptr ? *other : *this;
  }

  virtual std::byte* Allocate(int64_t bytes) = 0;
  virtual void Free(std::byte* memory, int64_t bytes) noexcept = 0;
  /// One of the two views may be on the CPU.
  virtual void Copy(ConstMatrixView from, MatrixView to) = 0;
  virtual void SetZero(MatrixView out) = 0;
  /// Waits for queued work. A failure shows in the next operation.
  virtual void Synchronize() noexcept = 0;

  virtual void Run(const KernelCall& call) = 0;
  virtual void Multiply(const GeneralProduct& product) = 0;
  /// Updates with the product as the gradient, without storing it, if the device can.
  virtual bool TryMultiplyAndUpdate(const GeneralProduct& /*product*/,
                                    const kernels::MomentumUpdate& /*update*/) {
    return false;
  }
  /// Lays op(weights) out for products, in `storage` if they need a copy, and returns a view of it.
  virtual ConstMatrixView Pack(ConstMatrixView weights, Transpose transpose,
                               MatrixBuffer& storage) = 0;
  virtual void Multiply(const PackedProduct& product) = 0;

  /// How many of the tasks below can run at once.
  virtual int NumTeams() const { return 1; }
  /// Runs independent chains of operations, side by side if the device gains by it.
  virtual void RunTasks(int count, FunctionRef<void(int)> task) = 0;
  /// Marks operations that may come again as they are, which a GPU then starts as one graph.
  virtual void RunTogether(FunctionRef<void()> work) { work(); }

  /// Null on a GPU.
  virtual const InferenceKernels* Inference() const { return nullptr; }
  /// Null if the device takes recurrent layers step by step.
  virtual RecurrentKernels* Recurrent() { return nullptr; }
  /// Gives up the next of its ways of going faster, which may be at fault. Returns how it works
  /// from now on, such as "without graphs", or nothing if there was none left.
  virtual std::string StepDown() { return ""; }
  /// How many training steps to queue before reading their results, which means waiting for them.
  virtual int StepsAhead() const { return 1; }
};

/// What the error for a GPU without enough memory ends with. Set it before any work.
void SetMemoryAdvice(std::string advice);
const std::string& MemoryAdvice();

/// The CUDA module's entry point. Returns null while every GPU is busy; throws if none can work.
using OpenCudaBackend = Backend*();

}  // namespace linnet
