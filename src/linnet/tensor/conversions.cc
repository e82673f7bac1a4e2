// Copies of a tensor in another type, on another device or in another layout.
#include <cmath>

#include "linnet/matrix/ops/basic.h"
#include "linnet/tensor/autograd.h"
#include "linnet/tensor/functions.h"

namespace linnet {
namespace {

using kernels::ElementFunction;

InputGrads PassThrough(const BackwardCall& call) { return {call.grad}; }

Tensor Converted(const Tensor& tensor, DType type) {
  const Tensor out = Uninitialized(tensor.Shape(), type, tensor.GetDevice());
  MapElements(ElementFunction::kCopy, {tensor}, out);
  return Record("a copy", Rule::kLinear, {tensor}, out, PassThrough);
}

Tensor BytesOf(const Tensor& quantized) {
  TensorData data = DenseData(quantized);
  data.type = DType::kUInt8;
  return TensorImpl::Wrap(std::move(data));
}

Tensor Quantized(const Tensor& bytes, double scale, int zero_point) {
  TensorData data = DenseData(bytes);
  data.type = DType::kQUInt8;
  data.scale = scale;
  data.zero_point = zero_point;
  return TensorImpl::Wrap(std::move(data));
}

/// The memory of a tensor from Uninitialized, which is a whole number of doubles.
MatrixView WordsOf(const Tensor& tensor) {
  const auto words = static_cast<int>((tensor.NumElements() * SizeOf(tensor.Type()) + 7) / 8);
  return {reinterpret_cast<std::byte*>(DenseData(tensor).first),
          1,
          words,
          words,
          DataType::kDouble,
          tensor.GetDevice()};
}

/// Only the product's kernel knows the packed order, so rows of the identity read it out.
Tensor Unpacked(const Tensor& packed) {
  constexpr int64_t kRows = 256;
  const Tensor positions = Tensor::Range(packed.Size(0), packed.GetDevice());
  std::vector<Tensor> blocks;
  for (const Tensor& rows : positions.Chunk(static_cast<int>(packed.Size(0) / kRows + 1)))
    blocks.push_back(Matmul(OneHot(rows, packed.Size(0)).To(packed.Type()), packed));
  return Cat(blocks);
}

const TensorData& SparseData(const Tensor& tensor) {
  Require(tensor.GetLayout() == Layout::kSparse, "expected a sparse tensor; ToSparse makes one");
  return TensorImpl::Of(tensor);
}

Tensor SparseAt(Sizes offsets, const Tensor& values, const Sizes& shape) {
  return TensorImpl::Wrap({.shape = shape,
                           .type = values.Type(),
                           .device = values.GetDevice(),
                           .sparse_values = values,
                           .sparse_offsets = std::make_shared<Sizes>(std::move(offsets))});
}

}  // namespace

Tensor Tensor::Clone() const {
  if (Type() != DType::kQUInt8) return Converted(*this, Type());
  return Quantized(BytesOf(*this).Clone(), impl_->scale, impl_->zero_point);
}

Tensor Tensor::Contiguous() const { return IsContiguous() ? *this : Clone(); }

Tensor Tensor::To(DType type) const {
  if (type == Type()) return *this;
  return Type() == DType::kQUInt8 ? Dequantize().To(type) : Converted(*this, type);
}

Tensor Tensor::To(Device device) const {
  if (device == GetDevice()) return *this;
  if (GetLayout() == Layout::kPacked) return ToDense().To(device).ToPacked();
  if (GetLayout() == Layout::kSparse)
    return SparseAt(*impl_->sparse_offsets, impl_->sparse_values.To(device), Shape());
  if (Type() == DType::kQUInt8)
    return Quantized(BytesOf(*this).To(device), impl_->scale, impl_->zero_point);
  Tensor moved = Detach();
  if (ShareMemory(device, GetDevice())) {
    moved.impl_->device = device;
  } else {
    const Tensor source = moved.Clone();
    moved = Uninitialized(Shape(), Type(), device);
    Copy(WordsOf(source), WordsOf(moved));
  }
  return Record("a move", Rule::kLinear, {*this}, moved, PassThrough);
}

Tensor Tensor::Quantize(double scale, int zero_point) const {
  Require(scale > 0 && std::isfinite(scale) && zero_point >= 0 && zero_point <= 255,
          "found the scale {} and the zero point {}, expected a positive one and 0 to 255", scale,
          zero_point);
  Tensor levels = Detach().To(WorkingType(Type())) / scale;
  MapElements(ElementFunction::kRound, {levels}, levels);
  levels += zero_point;
  return Quantized(Where(levels > 255, 255, levels.Relu()).To(DType::kUInt8), scale, zero_point);
}

Tensor Tensor::Dequantize() const {
  Require(Type() == DType::kQUInt8, "found {}, expected quint8", NameOf(Type()));
  return (BytesOf(*this).To(DType::kFloat32) - impl_->zero_point) * impl_->scale;
}

Tensor Tensor::ToDense() const {
  if (GetLayout() == Layout::kDense) return *this;
  if (GetLayout() == Layout::kPacked) return Unpacked(*this);
  return IndexAdd(impl_->sparse_values, 0, *impl_->sparse_offsets, NumElements()).View(Shape());
}

Tensor Tensor::ToPacked() const {
  if (GetLayout() == Layout::kPacked) return *this;
  struct Held {
    MatrixBuffer source;  // A GPU's packed form is a view of it.
    PackedMatrix matrix;
  };
  const Tensor dense = Detach().ToDense().Contiguous();
  const auto held = std::make_shared<Held>();
  Require(AllFinite(held->source.Assign(dense.AsMatrix())),
          "found NaN or infinity, expected finite weights to pack");
  held->matrix.Pack(held->source, linnet::Transpose::kNo);
  if (held->matrix.StandsAlone()) held->source = {};
  return TensorImpl::Wrap(
      {.shape = Shape(), .type = Type(), .device = GetDevice(), .packed = {held, &held->matrix}});
}

Tensor Tensor::ToSparse() const {
  if (GetLayout() == Layout::kSparse) return *this;
  const Tensor flat = ToDense().Reshape({-1});
  Sizes offsets;
  for (int64_t offset = 0; const bool present : flat.ToVector<bool>()) {
    if (present) offsets.push_back(offset);
    ++offset;
  }
  return SparseAt(offsets, flat.IndexSelect(0, offsets), Shape());
}

Tensor Tensor::Sparse(const Tensor& positions, const Tensor& values, const Sizes& shape) {
  CountElements(shape);
  Require(
      values.Rank() == 1 && positions.Shape() == Sizes{values.Size(0), std::ssize(shape)} &&
          !IsFloating(positions.Type()),
      "found {} positions of shape {} for values of shape {}, expected {} integers for each value",
      NameOf(positions.Type()), Show(positions.Shape()), Show(values.Shape()), shape.size());
  const Sizes indices = positions.ToVector<int64_t>();
  Sizes offsets(values.Size(0));
  for (size_t k = 0; k < indices.size(); ++k) {
    const int64_t size = shape[k % shape.size()];
    Require(indices[k] >= 0 && indices[k] < size, "found the position {} on an axis of size {}",
            indices[k], size);
    offsets[k / shape.size()] = offsets[k / shape.size()] * size + indices[k];
  }
  return SparseAt(std::move(offsets), values, shape);
}

Tensor Tensor::SparseValues() const { return SparseData(*this).sparse_values; }

Tensor Tensor::SparsePositions() const {
  const Sizes strides = RowMajorStrides(Shape());
  Sizes indices;
  for (const int64_t offset : *SparseData(*this).sparse_offsets) {
    for (int axis = 0; axis < Rank(); ++axis)
      indices.push_back(offset / strides[axis] % Size(axis));
  }
  return Of(indices, GetDevice()).View({std::ssize(*impl_->sparse_offsets), Rank()});
}

}  // namespace linnet
