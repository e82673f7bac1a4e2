#pragma once

#include "linnet/matrix/backend.h"
#include "linnet/matrix/cpu/cpu-kernels.h"
#include "linnet/matrix/cpu/gemm.h"

namespace linnet::cpu {

/// A CPU back end's products: which kernel takes each, and how threads share it.
class Products {
 public:
  /// `encoding` is that of packed float weights.
  Products(Target target, Encoding encoding);

  void Multiply(const GeneralProduct& product) const;
  bool TryMultiplyAndUpdate(const GeneralProduct& product,
                            const kernels::MomentumUpdate& update) const;
  ConstMatrixView Pack(ConstMatrixView weights, Transpose transpose, MatrixBuffer& storage) const;
  void Multiply(const PackedProduct& product) const;
  const GemmFormat& PackedFloats() const { return packed_floats_; }

 private:
  const GemmFormat& PackedFormat(ConstMatrixView view) const {
    return view.Type() == DataType::kFloat ? packed_floats_ : doubles_;
  }
  void MultiplyEach(const GeneralProduct& products) const;
  bool NeedsBlas(const GeneralProduct& product) const;

  const GemmFormat& packed_floats_;
  const GemmFormat& general_floats_;
  const GemmFormat& doubles_;
  KernelRunner* run_kernel_;
};

/// Whether the CPU has the instructions for this encoding on this target, which it must have.
bool HasEncoding(Target target, Encoding encoding);
/// Intel's bf16 dot product has half the speed of its float arithmetic. AMD's has twice.
bool PrefersBf16Dot(Target target);

}  // namespace linnet::cpu
