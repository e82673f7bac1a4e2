#pragma once

#include "linnet/matrix/cpu/gemm.h"
#include "linnet/matrix/cpu/head-kernels.h"
#include "linnet/matrix/cpu/image-convolution.h"
#include "linnet/matrix/inference-kernels.h"

namespace linnet::cpu {

class CpuInference final : public InferenceKernels {
 public:
  /// `format` is that of packed float weights.
  CpuInference(const GemmFormat& format, const HeadKernels& heads, const ImageKernels& images)
      : format_(format), heads_(heads), images_(images) {}

  ConstMatrixView PackRows(int rows, int cols, FunctionRef<void(MatrixView)> next_rows,
                           Device device, MatrixBuffer& storage) const override;
  void UnpackRow(ConstMatrixView packed, int rows, int row, MatrixView out) const override;
  void PackHeads(ConstMatrixView keys, ConstMatrixView values, int heads,
                 MatrixBuffer& storage) const override;
  void Attend(const FusedAttention& attention) const override;
  bool TryPackFilters(const WindowShape& shape, ConstMatrixView weights,
                      MatrixBuffer& storage) const override {
    return TryPackImageFilters(images_, shape, weights, storage);
  }
  void Convolve(const ImageConvolution& convolution) const override {
    ConvolveImage(images_, convolution);
  }

 private:
  const GemmFormat& format_;
  const HeadKernels& heads_;
  const ImageKernels& images_;
};

}  // namespace linnet::cpu
