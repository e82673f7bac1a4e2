// Making, describing, reading and overwriting tensors.
#include <fmt/ranges.h>

#include <limits>
#include <numeric>
#include <ostream>

#include "linnet/tensor/autograd.h"

namespace linnet {
namespace {

bool Overlap(const Tensor& a, const Tensor& b) {
  const auto extent = [](const TensorData& data) {
    auto low = reinterpret_cast<intptr_t>(data.first);
    intptr_t high = low + SizeOf(data.type);
    for (size_t axis = 0; axis < data.shape.size(); ++axis)
      (data.strides[axis] < 0 ? low : high) +=
          (data.shape[axis] - 1) * data.strides[axis] * SizeOf(data.type);
    return std::pair(low, high);
  };
  const auto [a_low, a_high] = extent(DenseData(a));
  const auto [b_low, b_high] = extent(DenseData(b));
  return a_low < b_high && b_low < a_high;
}

void Print(std::ostream& out, const Tensor& tensor) {
  constexpr int kEdge = 3;
  constexpr int kMost = 10;
  if (tensor.Rank() == 0) {
    out << (IsFloating(tensor.Type()) ? fmt::format("{:.7g}", tensor.As<double>())
                                      : std::to_string(tensor.As<int64_t>()));
    return;
  }
  out << '[';
  for (int64_t index = 0, size = tensor.Size(0); index < size; ++index) {
    if (index > 0) out << ", ";
    if (index == kEdge && size > kMost) {
      out << "..., ";
      index = size - kEdge;
    }
    Print(out, tensor[index]);
  }
  out << ']';
}

}  // namespace

TensorImpl& TensorImpl::Of(const Tensor& tensor) {
  Require(tensor.Defined(), "found an undefined tensor");
  return *tensor.impl_;
}

Tensor TensorImpl::Wrap(TensorData data) {
  Tensor tensor;
  tensor.impl_ = std::make_shared<TensorImpl>(TensorImpl{std::move(data)});
  return tensor;
}

const TensorData& DenseData(const Tensor& tensor) {
  Require(tensor.GetLayout() == Layout::kDense,
          "found a {} tensor, expected a dense one; ToDense converts it",
          tensor.GetLayout() == Layout::kPacked ? "packed" : "sparse");
  return TensorImpl::Of(tensor);
}

std::string Show(const Sizes& shape) { return fmt::format("({})", fmt::join(shape, ", ")); }

int64_t CountElements(const Sizes& shape) {
  constexpr int64_t kMost = std::numeric_limits<int>::max();
  int64_t room = 1;
  bool empty = false;
  for (const int64_t size : shape) {
    if (size < 0 || size > kMost / room)
      throw Error("found the shape {}, expected sizes from 0 up, and at most {} elements",
                  Show(shape), kMost);
    room *= std::max<int64_t>(size, 1);
    empty = empty || size == 0;
  }
  return empty ? 0 : room;
}

Sizes RowMajorStrides(const Sizes& shape) {
  Sizes strides(shape.size());
  std::exclusive_scan(shape.rbegin(), shape.rend(), strides.rbegin(), int64_t{1},
                      std::multiplies());
  return strides;
}

int CheckedAxis(int axis, int rank) {
  Require(axis >= -rank && axis < rank, "found axis {}, but there are {} axes", axis, rank);
  return axis < 0 ? axis + rank : axis;
}

Tensor Uninitialized(const Sizes& shape, DType type, Device device) {
  Require(type != DType::kQUInt8,
          "quint8 tensors can be viewed and read; Quantize makes one, and Dequantize undoes it");
  const int64_t bytes = CountElements(shape) * SizeOf(type);
  MatrixBuffer buffer;
  const MatrixView memory =
      buffer.Resize(1, static_cast<int>((bytes + 7) / 8), DataType::kDouble, device);
  return Tensor::Borrow({buffer.Owner(), memory.Data(), shape, {}, type, device, false});
}

Tensor ParameterTensor(const std::shared_ptr<void>& owner, const ParameterSlot& slot) {
  const MatrixView value = slot.parameter->Edit();
  const bool vector = slot.form == Shape::Form::kVectors && value.NumRows() == 1;
  const Tensor tensor =
      Tensor::Borrow({owner,
                      value.Data(),
                      vector ? Sizes{value.NumCols()} : Sizes{value.NumRows(), value.NumCols()},
                      {},
                      DTypeOf(value.Type()),
                      value.GetDevice(),
                      false});
  TensorImpl::Of(tensor).storage->slot = slot;
  return tensor.SetRequiresGrad(slot.rule.learned && slot.rule.learn_rate_coef != 0);
}

void BeginWrite(const Tensor& tensor) {
  const TensorData& data = DenseData(tensor);
  Require(!data.storage->read_only,
          "this tensor's memory is read-only; Clone gives a writable copy");
  for (int axis = 0; axis < tensor.Rank(); ++axis) {
    Require(data.strides[axis] != 0 || data.shape[axis] <= 1 || tensor.NumElements() == 0,
            "cannot write to an expanded tensor, whose elements share memory");
  }
  ++data.storage->version;
  if (const auto& slot = data.storage->slot) slot->parameter->Edit();
}

void RequireSameDevice(const Tensor& a, const Tensor& b) {
  if (!ShareMemory(a.GetDevice(), b.GetDevice()))
    throw Error("found tensors on {} and on {}, expected one device", a.GetDevice().Name(),
                b.GetDevice().Name());
}

DataType MatrixType(DType type) {
  Require(type == WorkingType(type), "found {}, expected float32 or float64", NameOf(type));
  return type == DType::kFloat32 ? DataType::kFloat : DataType::kDouble;
}

MatrixView RowsOf(const Tensor& tensor, int64_t cols, std::optional<Device> device) {
  const TensorData& data = DenseData(tensor);
  return {reinterpret_cast<std::byte*>(data.first),
          static_cast<int>(cols > 0 ? tensor.NumElements() / cols : 0),
          static_cast<int>(cols),
          cols,
          MatrixType(data.type),
          device && ShareMemory(*device, data.device) ? *device : data.device};
}

Tensor TensorFrom(ConstMatrixView matrix, const Sizes& shape) {
  Tensor tensor = Uninitialized(shape, DTypeOf(matrix.Type()), matrix.GetDevice());
  if (!matrix.Empty()) Copy(matrix, RowsOf(tensor, matrix.NumCols()));
  return tensor;
}

Tensor Tensor::Borrow(const Foreign& memory) {
  CountElements(memory.shape);
  Require(memory.strides.empty() || memory.strides.size() == memory.shape.size(),
          "found {} strides for {} axes", memory.strides.size(), memory.shape.size());
  return TensorImpl::Wrap(
      {std::make_shared<TensorStorage>(TensorStorage{memory.owner, memory.read_only}),
       static_cast<char*>(memory.data), memory.shape,
       memory.strides.empty() ? RowMajorStrides(memory.shape) : memory.strides, memory.type,
       memory.device});
}

Tensor::Foreign Tensor::Lend() const {
  const TensorData& data = DenseData(*this);
  return {data.storage,
          data.first,
          data.shape,
          data.strides,
          data.type,
          data.device,
          data.storage->read_only || data.storage->slot.has_value()};
}

Tensor Tensor::Sharing(const std::shared_ptr<void>& owner, MatrixView view) {
  return Borrow({owner,
                 view.Data(),
                 {view.NumRows(), view.NumCols()},
                 {view.Stride(), 1},
                 DTypeOf(view.Type()),
                 view.GetDevice(),
                 false});
}

Tensor Tensor::CopyOf(const void* values, const Sizes& shape, DType type, Device device) {
  return Borrow({nullptr, const_cast<void*>(values), shape, {}, type, Device::Cpu(), true})
      .Clone()
      .To(device);
}

Tensor Tensor::Full(const Sizes& shape, double value, DType type, Device device) {
  Tensor tensor = Uninitialized(shape, type, device);
  tensor.CopyFrom(value);
  return tensor;
}

Tensor Tensor::Range(int64_t count, Device device) {
  Sizes values(CountElements({count}));
  std::iota(values.begin(), values.end(), 0);
  return CopyOf(values.data(), {count}, DType::kInt64, device);
}

const Sizes& Tensor::Shape() const { return TensorImpl::Of(*this).shape; }
const Sizes& Tensor::Strides() const { return DenseData(*this).strides; }
int64_t Tensor::Size(int axis) const { return Shape()[CheckedAxis(axis, Rank())]; }
int64_t Tensor::NumElements() const { return CountElements(Shape()); }
DType Tensor::Type() const { return TensorImpl::Of(*this).type; }
Device Tensor::GetDevice() const { return TensorImpl::Of(*this).device; }

Layout Tensor::GetLayout() const {
  const TensorData& data = TensorImpl::Of(*this);
  return data.packed ? Layout::kPacked : data.sparse_offsets ? Layout::kSparse : Layout::kDense;
}

bool Tensor::IsContiguous() const {
  const TensorData& data = DenseData(*this);
  int64_t stride = 1;
  for (int axis = Rank() - 1; axis >= 0; stride *= data.shape[axis--]) {
    if (data.shape[axis] > 1 && data.strides[axis] != stride) return NumElements() == 0;
  }
  return true;
}

ConstMatrixView Tensor::AsMatrix() const {
  Require(Rank() == 2 && (IsContiguous() || (Strides()[1] == 1 && Strides()[0] >= Size(1))),
          "found the shape {} with strides {}, expected two axes and dense rows", Show(Shape()),
          Show(Strides()));
  return {reinterpret_cast<std::byte*>(impl_->first),
          static_cast<int>(Size(0)),
          static_cast<int>(Size(1)),
          IsContiguous() ? Size(1) : Strides()[0],
          Type() == DType::kInt32 ? DataType::kInt32 : MatrixType(Type()),
          GetDevice()};
}

void Tensor::CopyOut(void* to, DType type, int64_t count) const {
  Require(type == Type() && count == NumElements(), "found a buffer of {} {}, expected {} {}",
          count, NameOf(type), NumElements(), NameOf(Type()));
  Borrow({nullptr, to, Shape(), {}, type, Device::Cpu(), false}).CopyFrom(*this);
}

Tensor Tensor::Element(const Sizes& index) const {
  Require(std::ssize(index) == Rank(), "found {} indices, expected {}: one for each axis",
          index.size(), Rank());
  Tensor element = Detach();
  for (const int64_t position : index) element = element[position];
  return element;
}

void Tensor::CopyFrom(const Argument& source) const {
  Require(!IsRecording() || !(RequiresGrad() || source.tensor.RequiresGrad()),
          "a write in place has no gradient; do it under NoGrad, or on Detach()");
  Tensor values = source.tensor.Detach().To(GetDevice());
  if (Overlap(values, *this)) values = values.Clone();
  BeginWrite(*this);
  MapElements(kernels::ElementFunction::kCopy, {values}, *this);
}

void Tensor::SetData(const Tensor& other) const {
  TensorImpl& self = TensorImpl::Of(*this);
  Require(!self.storage || !self.storage->slot,
          "a model's parameter keeps its memory; CopyFrom changes its values");
  Require(!self.requires_grad || IsFloating(other.Type()),
          "found {} for a tensor that requires a gradient, expected floating point",
          NameOf(other.Type()));
  static_cast<TensorData&>(self) = TensorImpl::Of(other);
  self.grad = {};
  self.node = nullptr;
}

std::ostream& operator<<(std::ostream& out, const Tensor& tensor) {
  if (!tensor.Defined()) return out << "undefined";
  const Tensor dense = tensor.Detach().ToDense().To(Device::Cpu());
  Print(out, dense.Type() == DType::kQUInt8 ? dense.Dequantize() : dense);
  return out << ' ' << NameOf(tensor.Type());
}

}  // namespace linnet
