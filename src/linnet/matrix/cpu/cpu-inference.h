#pragma once

#include "linnet/matrix/cpu/gemm.h"
#include "linnet/matrix/cpu/head-kernels.h"
#include "linnet/matrix/inference-kernels.h"

namespace linnet::cpu {

class CpuInference final : public InferenceKernels {
 public:
  /// `format` is that of packed float weights.
  CpuInference(const GemmFormat& format, const HeadKernels& heads)
      : format_(format), heads_(heads) {}

  ConstMatrixView PackRows(int rows, int cols, FunctionRef<void(MatrixView)> next_rows,
                           Device device, MatrixBuffer& storage) const override;
  void UnpackRow(ConstMatrixView packed, int rows, int row, MatrixView out) const override;
  void PackHeads(ConstMatrixView keys, ConstMatrixView values, int heads,
                 MatrixBuffer& storage) const override;
  void Attend(const FusedAttention& attention) const override;

 private:
  const GemmFormat& format_;
  const HeadKernels& heads_;
};

}  // namespace linnet::cpu
