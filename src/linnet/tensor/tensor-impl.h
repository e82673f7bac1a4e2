// What a Tensor handle points to, and the unrecorded steps that operations are built from.
#pragma once

#include <functional>

#include "linnet/matrix/kernels/args.h"
#include "linnet/nnet/component.h"
#include "linnet/tensor/tensor.h"

namespace linnet {

struct Node;

struct TensorStorage {
  std::shared_ptr<void> owner;
  bool read_only = false;
  uint64_t version = 0;
  /// Set if the memory is a parameter's, which `owner` keeps alive.
  std::optional<ParameterSlot> slot;
};

/// Memory, and how its elements are arranged.
struct TensorData {
  std::shared_ptr<TensorStorage> storage;
  char* first = nullptr;
  Sizes shape;
  Sizes strides;
  DType type = DType::kFloat32;
  Device device;

  double scale = 1;  // Of quantized bytes.
  int zero_point = 0;

  // A tensor of another layout has no storage, but one of these.
  std::shared_ptr<const PackedMatrix> packed;
  Tensor sparse_values;
  std::shared_ptr<const Sizes> sparse_offsets;  // Row-major.
};

struct TensorImpl : TensorData {
  bool requires_grad = false;
  Tensor grad;
  std::shared_ptr<Node> node;

  /// Throws if the tensor is undefined.
  static TensorImpl& Of(const Tensor& tensor);
  /// A new tensor, outside any record.
  static Tensor Wrap(TensorData data);
  static bool IsOnlyHandle(const Tensor& tensor) { return tensor.impl_.use_count() == 1; }
};

/// Throws unless the layout is dense.
const TensorData& DenseData(const Tensor& tensor);

/// Such as "(2, 3)".
std::string Show(const Sizes& shape);
/// Throws unless the shape is one that a tensor may have.
int64_t CountElements(const Sizes& shape);
Sizes RowMajorStrides(const Sizes& shape);
Sizes BroadcastShapes(const Sizes& a, const Sizes& b);
/// From 0 to rank - 1.
int CheckedAxis(int axis, int rank);

Tensor Uninitialized(const Sizes& shape, DType type, Device device);
/// A view of a parameter. `owner` keeps it alive.
Tensor ParameterTensor(const std::shared_ptr<void>& owner, const ParameterSlot& slot);
/// Call before any write to existing memory.
void BeginWrite(const Tensor& tensor);

/// A process has one GPU, whatever its precision, and all CPU targets share memory.
inline bool ShareMemory(Device a, Device b) { return a.IsGpu() == b.IsGpu(); }
void RequireSameDevice(const Tensor& a, const Tensor& b);

/// out = function(inputs), which are broadcast to its shape.
void MapElements(kernels::ElementFunction function, const std::vector<Tensor>& inputs,
                 const Tensor& out);

/// The type that floating-point operations compute in: float64 or float32.
inline DType WorkingType(DType type) { return type == DType::kFloat64 ? type : DType::kFloat32; }
inline DType DTypeOf(DataType type) {
  return type == DataType::kInt32   ? DType::kInt32
         : type == DataType::kFloat ? DType::kFloat32
                                    : DType::kFloat64;
}
/// Throws unless matrices can compute in this type.
DataType MatrixType(DType type);
/// A contiguous float32 or float64 tensor, in rows of `cols`. With `device`, for that CPU target.
MatrixView RowsOf(const Tensor& tensor, int64_t cols, std::optional<Device> device = {});
/// A copy of a matrix, in this shape.
Tensor TensorFrom(ConstMatrixView matrix, const Sizes& shape);
inline Tensor TensorFrom(ConstMatrixView matrix) {
  return TensorFrom(matrix, {matrix.NumRows(), matrix.NumCols()});
}

/// Repeats each stream's slice for each of its rows.
Tensor SpreadOverRows(const Tensor& per_stream, const SequenceLayout& layout);
/// The opposite of IndexSelect: adds each slice to its place among `size` slices of zeros.
Tensor IndexAdd(const Tensor& slices, int axis, const Sizes& indices, int64_t size);

}  // namespace linnet
