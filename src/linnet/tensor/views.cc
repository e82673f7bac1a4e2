// Other arrangements of a tensor's memory.
#include <algorithm>
#include <numeric>

#include "linnet/tensor/autograd.h"

namespace linnet {
namespace {

Tensor Reshaping(const Tensor& input, TensorData view) {
  return Record("a view", Rule::kLinear, {input}, TensorImpl::Wrap(std::move(view)),
                [](const BackwardCall& call) -> InputGrads {
                  return {call.grad.Reshape(call.in[0].Shape())};
                });
}

/// The opposite of Narrow: zeros go around it.
Tensor Pad(const Tensor& part, int axis, int64_t first, const Sizes& shape) {
  const Tensor whole = Tensor::Zeros(shape, part.Type(), part.GetDevice());
  whole.Narrow(axis, first, part.Size(axis)).CopyFrom(part.Detach());
  return Record("Narrow", Rule::kLinear, {part}, whole,
                [=](const BackwardCall& call) -> InputGrads {
                  return {call.grad.Narrow(axis, first, call.in[0].Size(axis))};
                });
}

}  // namespace

Sizes BroadcastShapes(const Sizes& a, const Sizes& b) {
  Sizes shape = a.size() > b.size() ? a : b;
  for (size_t back = 1; back <= std::min(a.size(), b.size()); ++back) {
    const int64_t left = a[a.size() - back];
    const int64_t right = b[b.size() - back];
    if (left != right && left != 1 && right != 1)
      throw Error("the shapes {} and {} do not broadcast", Show(a), Show(b));
    shape[shape.size() - back] = left == 1 ? right : left;
  }
  return shape;
}

Tensor Tensor::View(const Sizes& shape) const {
  Require(IsContiguous(),
          "this tensor's elements are not in row-major order, so it has no such view; Reshape "
          "copies them");
  TensorData view = DenseData(*this);
  view.shape = shape;
  if (const auto open = std::ranges::find(view.shape, -1); open != view.shape.end()) {
    *open = 1;
    *open = NumElements() / std::max<int64_t>(CountElements(view.shape), 1);
  }
  if (CountElements(view.shape) != NumElements())
    throw Error("cannot see a tensor of shape {} as {}", Show(Shape()), Show(shape));
  view.strides = RowMajorStrides(view.shape);
  return Reshaping(*this, std::move(view));
}

Tensor Tensor::Unsqueeze(int axis) const {
  axis = CheckedAxis(axis, Rank() + 1);
  TensorData view = DenseData(*this);
  view.strides.insert(view.strides.begin() + axis,
                      axis < Rank() ? Size(axis) * Strides()[axis] : 1);
  view.shape.insert(view.shape.begin() + axis, 1);
  return Reshaping(*this, std::move(view));
}

Tensor Tensor::Squeeze(std::optional<int> axis) const {
  TensorData view = DenseData(*this);
  const int only = axis ? CheckedAxis(*axis, Rank()) : -1;
  for (int index = Rank() - 1; index >= 0; --index) {
    if (view.shape[index] != 1 || (axis && index != only)) continue;
    view.shape.erase(view.shape.begin() + index);
    view.strides.erase(view.strides.begin() + index);
  }
  return Reshaping(*this, std::move(view));
}

Tensor Tensor::Permute(const std::vector<int>& axes) const {
  Require(std::ssize(axes) == Rank(), "found an order of {} axes, expected {}", axes.size(),
          Rank());
  TensorData view = DenseData(*this);
  std::vector<int> inverse(Rank(), -1);
  for (int index = 0; index < Rank(); ++index) {
    const int axis = CheckedAxis(axes[index], Rank());
    Require(std::exchange(inverse[axis], index) < 0, "axis {} comes twice", axis);
    view.shape[index] = Size(axis);
    view.strides[index] = Strides()[axis];
  }
  return Record(
      "Permute", Rule::kLinear, {*this}, TensorImpl::Wrap(std::move(view)),
      [inverse](const BackwardCall& call) -> InputGrads { return {call.grad.Permute(inverse)}; });
}

Tensor Tensor::Transpose(int a, int b) const {
  std::vector<int> axes(Rank());
  std::iota(axes.begin(), axes.end(), 0);
  std::swap(axes[CheckedAxis(a, Rank())], axes[CheckedAxis(b, Rank())]);
  return Permute(axes);
}

Tensor Tensor::Expand(const Sizes& shape) const {
  if (shape == Shape()) return *this;
  TensorData view = DenseData(*this);
  view.shape = shape;
  view.strides.assign(shape.size(), 0);
  for (int back = 1; back <= std::min<int>(Rank(), static_cast<int>(shape.size())); ++back) {
    int64_t& size = view.shape[shape.size() - back];
    if (size == -1) size = Size(-back);
    if (size == Size(-back)) view.strides[shape.size() - back] = Strides()[Rank() - back];
  }
  CountElements(view.shape);
  if (BroadcastShapes(Shape(), view.shape) != view.shape)
    throw Error("the shape {} does not broadcast to {}", Show(Shape()), Show(shape));
  return Record("Expand", Rule::kLinear, {*this}, TensorImpl::Wrap(std::move(view)),
                [](const BackwardCall& call) -> InputGrads { return {call.grad}; });
}

Tensor Tensor::Narrow(int axis, int64_t first, int64_t count) const {
  axis = CheckedAxis(axis, Rank());
  const int64_t start = first < 0 ? first + Size(axis) : first;
  Require(start >= 0 && count >= 0 && count <= Size(axis) - start,
          "cannot take {} from index {} on axis {}, whose size is {}", count, first, axis,
          Size(axis));
  TensorData view = DenseData(*this);
  view.shape[axis] = count;
  if (view.first != nullptr) view.first += start * view.strides[axis] * SizeOf(view.type);
  return Record("Narrow", Rule::kLinear, {*this}, TensorImpl::Wrap(std::move(view)),
                [=](const BackwardCall& call) -> InputGrads {
                  return {Pad(call.grad, axis, start, call.in[0].Shape())};
                });
}

Tensor Tensor::Select(int axis, int64_t index) const {
  return Narrow(axis, index, 1).Squeeze(axis);
}

std::vector<Tensor> Tensor::Chunk(int count, int axis) const {
  Require(count >= 1, "found {} chunks, expected at least 1", count);
  const int64_t size = Size(axis);
  const int64_t step = (size + count - 1) / count;
  std::vector<Tensor> chunks;
  for (int64_t first = 0; first < size; first += step)
    chunks.push_back(Narrow(axis, first, std::min(step, size - first)));
  return chunks;
}

std::vector<Tensor> Tensor::Unbind(int axis) const {
  std::vector<Tensor> slices(Size(axis));
  for (int64_t index = 0; index < Size(axis); ++index) slices[index] = Select(axis, index);
  return slices;
}

}  // namespace linnet
