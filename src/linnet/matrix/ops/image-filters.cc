#include "linnet/matrix/ops/image-filters.h"

#include "linnet/matrix/backend.h"
#include "linnet/matrix/inference-kernels.h"
#include "linnet/matrix/ops/launch.h"

namespace linnet {

bool ImageFilters::TryPack(const WindowShape& shape, ConstMatrixView weights,
                           std::optional<Precision> preferred) {
  Backend& backend = weights.GetDevice().GetBackend().Preferring(preferred);
  const bool in_fp32 =
      weights.Type() == DataType::kFloat && backend.AtPrecision(Precision::kFp32) == &backend;
  const InferenceKernels* kernels = backend.Inference();
  if (!in_fp32 || kernels == nullptr || !kernels->TryPackFilters(shape, weights, packed_))
    return false;
  kernels_ = kernels;
  inputs_ = weights.NumRows() / shape.Taps();
  return true;
}

void ImageFilters::Convolve(const Windows& windows, ConstMatrixView in, ConstMatrixView bias,
                            const Epilogue& epilogue, MatrixView out) const {
  const Operation op("ConvolveImage", out);
  op.In(in, windows.InPlaces(), inputs_);
  op.Out(out, windows.OutPlaces(), bias.NumCols());
  Require(in.IsDense() && out.IsDense(), "ConvolveImage: found gaps between the places");
  if (!out.Empty()) kernels_->Convolve({windows, in, packed_, bias, epilogue, out});
}

}  // namespace linnet
