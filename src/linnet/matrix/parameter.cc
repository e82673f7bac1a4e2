#include "linnet/matrix/parameter.h"

#include "linnet/matrix/ops/basic.h"

#ifdef __GLIBC__
#include <malloc.h>
#endif

namespace linnet {
namespace {

// The buffer has rows, so that sums over it spread over threads. Each gradient starts a row.
constexpr int kBufferCols = 1024;

int BufferRows(const Parameter& parameter) {
  return static_cast<int>((parameter.Value().Size() + kBufferCols - 1) / kBufferCols);
}

/// Narrower weights fill only a part of the holes that their floats leave in the heap.
void ReturnFreedMemory() {
#ifdef __GLIBC__
  malloc_trim(0);
#endif
}

}  // namespace

const PackedMatrix& Parameter::Packed(Transpose transpose) const {
  Cache& cache = caches_[static_cast<int>(transpose)];
  if (cache.version != version_) {
    const std::scoped_lock lock(mutex_);
    if (cache.version != version_) cache.matrix.Pack(Value(), transpose);
    cache.version = version_;
  }
  return cache.matrix;
}

void Parameter::KeepOnlyPacked(Transpose transpose) {
  if (Empty() || value_.NumRows() == 0) return;
  Cache& cache = caches_[static_cast<int>(transpose)];
  cache.matrix.Pack(value_, transpose, precision_);
  cache.version = version_;
  if (!cache.matrix.StandsAlone()) return;
  constexpr int64_t kBytesWorthReturning = 1 << 20;
  const int64_t saved = value_.View().Size() * SizeOf(value_.View().Type()) - cache.matrix.Bytes();
  value_ = MatrixBuffer();
  if (saved > kBytesWorthReturning) ReturnFreedMemory();
}

void Parameter::ResetToPackedInt8(int rows, int cols, FunctionRef<void(MatrixView)> next_rows,
                                  Device device) {
  Reset({});
  precision_ = Precision::kInt8;
  Cache& cache = caches_[static_cast<int>(Transpose::kYes)];
  cache.matrix.PackRows(rows, cols, next_rows, device, Precision::kInt8);
  cache.version = version_;
  rows_ = rows;
  cols_ = cols;
}

std::vector<Parameter> Parameter::KeepOnlyPackedColumns(int parts) {
  const int width = cols_ / parts;
  std::vector<Parameter> packed(parts);
  for (int first = 0; Parameter & part : packed) {
    part.Reset({Value().Cols(first, width), Value().Type(), Value().GetDevice()});
    part.precision_ = precision_;
    part.KeepOnlyPacked(Transpose::kNo);
    first += width;
  }
  value_ = MatrixBuffer();
  return packed;
}

void Parameter::Forward(ConstMatrixView in, ConstMatrixView bias, bool training, MatrixView out,
                        const Epilogue& epilogue) const {
  if (training) {
    MultiplyUnpacked(in, Value(), Transpose::kYes, bias, out);
    epilogue.Apply(out);
  } else {
    Transposed().MultiplyAddBias(in, bias, out, epilogue);
  }
}

void Parameter::Backward(ConstMatrixView out_diff, MatrixView in_diff) const {
  MultiplyUnpacked(out_diff, Value(), Transpose::kNo, {}, in_diff);
}

Gradients::Gradients(const std::vector<const Parameter*>& parameters) {
  if (parameters.empty()) return;
  int rows = 0;
  for (const Parameter* parameter : parameters) rows += BufferRows(*parameter);
  const MatrixView all = buffer_.Resize(rows, kBufferCols, parameters.front()->Value());
  for (int row = 0; const Parameter* parameter : parameters) {
    const ConstMatrixView value = parameter->Value();
    const MatrixView own = all.Rows(row, BufferRows(*parameter));
    entries_[parameter] = {own,
                           {own.Data(), value.NumRows(), value.NumCols(), value.NumCols(),
                            all.Type(), all.GetDevice()}};
    row += own.NumRows();
  }
}

MatrixView Gradients::Entry::Cleared() {
  if (!touched || stale) SetZero(rows);
  touched = true;
  stale = false;
  return gradient;
}

std::optional<MatrixView> Gradients::Of(const Parameter& parameter) {
  const auto entry = entries_.find(&parameter);
  if (entry == entries_.end()) return std::nullopt;
  return entry->second.Cleared();
}

MatrixView Gradients::All() {
  for (auto& [parameter, entry] : entries_) entry.Cleared();
  return buffer_;
}

void Gradients::AddProduct(const Parameter& weights, ConstMatrixView in, ConstMatrixView out_diff) {
  if (!Holds(weights)) return;
  Entry& entry = entries_.at(&weights);
  if (Parameter* planned = std::exchange(entry.plan.parameter, nullptr)) {
    entry.plan.step.clears_gradient = false;
    MomentumUpdateByProduct(entry.plan.step, in, out_diff, entry.gradient, entry.plan.velocity,
                            planned->Edit());
    entry.stale = true;
    return;
  }
  const bool overwrites = !entry.touched || entry.stale;
  if (!entry.touched) entry.Cleared();  // For the zeros after its end.
  MatrixProduct(1, out_diff, Transpose::kYes, in, Transpose::kNo, overwrites ? 0 : 1,
                entry.gradient);
  entry.stale = false;
  entry.by_product = true;
}

Gradients::Spent Gradients::Spend(const Parameter& parameter) {
  Entry& entry = entries_.at(&parameter);
  const MatrixView gradient = entry.Cleared();
  entry.stale = std::exchange(entry.by_product, false);
  return {gradient, !entry.stale};
}

void AddAffineGradients(ConstMatrixView in, ConstMatrixView out_diff, const Parameter& weights,
                        const Parameter& bias, Gradients& gradients) {
  gradients.AddProduct(weights, in, out_diff);
  if (const auto gradient = gradients.Of(bias)) AddColumnSums(out_diff, *gradient);
}

}  // namespace linnet
