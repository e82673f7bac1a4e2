#pragma once

#include "linnet/matrix/epilogue.h"
#include "linnet/matrix/ops/windows.h"

namespace linnet {

class InferenceKernels;

/// The weights of a convolution over frames and bands, as a CPU takes them for inference in fp32.
class ImageFilters {
 public:
  /// `weights` have a row for each tap and input channel. False where gathering the windows for a
  /// packed product is the better way, or the only one.
  bool TryPack(const WindowShape& shape, ConstMatrixView weights,
               std::optional<Precision> preferred);
  bool Empty() const { return kernels_ == nullptr; }

  /// `in`, `out` and any residual are dense, and have a row for each place.
  void Convolve(const Windows& windows, ConstMatrixView in, ConstMatrixView bias,
                const Epilogue& epilogue, MatrixView out) const;

 private:
  const InferenceKernels* kernels_ = nullptr;
  MatrixBuffer packed_;
  int inputs_ = 0;
};

}  // namespace linnet
