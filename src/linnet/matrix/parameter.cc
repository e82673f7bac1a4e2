#include "linnet/matrix/parameter.h"

#include "linnet/matrix/ops.h"

namespace linnet {
namespace {

// The buffer has rows, so that sums over it spread over threads. Each gradient starts a row.
constexpr int kBufferCols = 1024;

}  // namespace

const PackedMatrix& Parameter::Packed(Transpose transpose) const {
  Cache& cache = caches_[static_cast<int>(transpose)];
  if (cache.version != version_) {
    const std::scoped_lock lock(mutex_);
    if (cache.version != version_) cache.matrix.Pack(value_, transpose);
    cache.version = version_;
  }
  return cache.matrix;
}

Gradients::Gradients(const std::vector<const Parameter*>& parameters) {
  if (parameters.empty()) return;
  int rows = 0;
  for (const Parameter* parameter : parameters) {
    offsets_[parameter] = int64_t{rows} * kBufferCols;
    rows += static_cast<int>((parameter->Value().Size() + kBufferCols - 1) / kBufferCols);
  }
  SetZero(buffer_.Resize(rows, kBufferCols, parameters.front()->Value()));
}

std::optional<MatrixView> Gradients::Of(const Parameter& parameter) {
  const auto offset = offsets_.find(&parameter);
  if (offset == offsets_.end()) return std::nullopt;
  const ConstMatrixView value = parameter.Value();
  const MatrixView all = buffer_;
  return MatrixView{all.Data() + offset->second * SizeOf(all.Type()),
                    value.NumRows(),
                    value.NumCols(),
                    value.NumCols(),
                    all.Type(),
                    all.GetDevice()};
}

void AddAffineGradients(ConstMatrixView in, ConstMatrixView out_diff, const Parameter& weights,
                        const Parameter& bias, Gradients& gradients) {
  if (const auto gradient = gradients.Of(weights)) {
    MatrixProduct(1, out_diff, Transpose::kYes, in, Transpose::kNo, 1, *gradient);
  }
  if (const auto gradient = gradients.Of(bias)) AddColumnSums(out_diff, *gradient);
}

}  // namespace linnet
