#pragma once

#include <cstdint>
#include <initializer_list>
#include <iosfwd>
#include <memory>
#include <optional>
#include <ranges>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include "linnet/matrix/cu-matrix.h"
#include "linnet/matrix/dtype.h"

namespace linnet {

using Sizes = std::vector<int64_t>;

enum class Layout : uint8_t {
  kDense,
  kPacked,  // A matrix in the order that products read it.
  kSparse,  // Positions and their values.
};

template <typename T>
  requires std::is_arithmetic_v<T>
consteval DType DTypeOf() {
  if (std::is_same_v<T, bool>) return DType::kBool;
  if (std::is_same_v<T, uint8_t>) return DType::kUInt8;
  if (std::is_same_v<T, int8_t>) return DType::kInt8;
  if (std::is_same_v<T, int32_t>) return DType::kInt32;
  if (std::is_same_v<T, float>) return DType::kFloat32;
  if (std::is_same_v<T, double>) return DType::kFloat64;
  if (std::is_integral_v<T> && sizeof(T) == 8) return DType::kInt64;
  throw "a tensor holds bool, uint8_t, int8_t, int32_t, int64_t, float or double";
}

class Argument;
struct TensorImpl;

/// An N-d array on a device. Copies of a Tensor are handles to the same one. Axes and indices
/// count from the end if negative.
class Tensor {
 public:
  /// Undefined: it stands for an absent value, and any other use is an error.
  Tensor() = default;
  /// Shares the matrix's present memory.
  template <typename T>
  explicit Tensor(CuMatrix<T>& matrix) : Tensor(Sharing(matrix.Buffer().Owner(), matrix.View())) {}

  /// A copy of a number, or of a range of them, nested to any depth.
  template <typename Values>
  static Tensor Of(const Values& values, Device device = Device::Default());
  template <typename T>
  static Tensor Of(std::initializer_list<T> values, Device device = Device::Default()) {
    return Of(std::vector(values), device);
  }
  template <typename T>
  static Tensor Of(std::initializer_list<std::initializer_list<T>> rows,
                   Device device = Device::Default()) {
    return Of(std::vector(rows), device);
  }
  static Tensor Full(const Sizes& shape, double value, DType type = DType::kFloat32,
                     Device device = Device::Default());
  static Tensor Zeros(const Sizes& shape, DType type = DType::kFloat32,
                      Device device = Device::Default()) {
    return Full(shape, 0, type, device);
  }
  static Tensor Ones(const Sizes& shape, DType type = DType::kFloat32,
                     Device device = Device::Default()) {
    return Full(shape, 1, type, device);
  }
  /// 0 to count - 1, in int64.
  static Tensor Range(int64_t count, Device device = Device::Default());
  /// `positions` has a row for each of the `values`, and a column for each axis. Repeats add up.
  static Tensor Sparse(const Tensor& positions, const Tensor& values, const Sizes& shape);

  /// Memory that another library owns. Strides count elements; none means row-major.
  struct Foreign {
    std::shared_ptr<void> owner;
    void* data;
    Sizes shape;
    Sizes strides;
    DType type;
    Device device;
    bool read_only;
  };
  static Tensor Borrow(const Foreign& memory);
  /// A model's parameters are read-only here, because their packed copies would miss a write.
  Foreign Lend() const;

  bool Defined() const { return impl_ != nullptr; }
  const Sizes& Shape() const;
  const Sizes& Strides() const;
  int Rank() const { return static_cast<int>(Shape().size()); }
  int64_t Size(int axis) const;
  int64_t NumElements() const;
  DType Type() const;
  Device GetDevice() const;
  Layout GetLayout() const;
  bool IsContiguous() const;

  // Reading, with conversion.

  /// As a number, or as std::vectors of them nested as deep as there are axes.
  template <typename T>
  T As() const;
  template <typename T>
  T At(const Sizes& index) const {
    return Element(index).As<T>();
  }
  /// All elements in row-major order.
  template <typename T>
  std::vector<T> ToVector() const;
  /// Converts nothing: the buffer must have this tensor's type and number of elements.
  template <typename T>
  void CopyTo(std::span<T> buffer) const {
    CopyOut(buffer.data(), DTypeOf<T>(), std::ssize(buffer));
  }
  /// The memory of a tensor of two axes whose rows are dense, for the matrix operations.
  ConstMatrixView AsMatrix() const;

  // These return the tensor itself where nothing has to change.
  Tensor To(DType type) const;
  Tensor To(Device device) const;
  Tensor Contiguous() const;
  Tensor Clone() const;

  Tensor Quantize(double scale, int zero_point) const;
  Tensor Dequantize() const;
  Tensor ToDense() const;
  /// For the right side of Matmul, when it is used many times.
  Tensor ToPacked() const;
  Tensor ToSparse() const;
  Tensor SparsePositions() const;
  Tensor SparseValues() const;

  // Views, which share the memory. One size may be -1.

  /// The tensor must be contiguous.
  Tensor View(const Sizes& shape) const;
  /// A copy if it is not.
  Tensor Reshape(const Sizes& shape) const { return Contiguous().View(shape); }
  Tensor Unsqueeze(int axis) const;
  /// Removes this axis if its size is 1, or all such axes.
  Tensor Squeeze(std::optional<int> axis = {}) const;
  Tensor Permute(const std::vector<int>& axes) const;
  Tensor Transpose(int a = -2, int b = -1) const;
  Tensor Expand(const Sizes& shape) const;
  Tensor Narrow(int axis, int64_t first, int64_t count) const;
  Tensor Select(int axis, int64_t index) const;
  Tensor operator[](int64_t index) const { return Select(0, index); }
  /// At most `count` pieces of one size, and the last may be smaller.
  std::vector<Tensor> Chunk(int count, int axis = 0) const;
  /// For a range-for over the first axis.
  std::vector<Tensor> Unbind(int axis = 0) const;

  /// A copy of these slices, in this order.
  Tensor IndexSelect(int axis, const Sizes& indices) const;

  // Integers become float32 in these.
  Tensor Exp() const;
  Tensor Log() const;
  Tensor Sqrt() const;
  Tensor Pow(double exponent) const;
  Tensor Tanh() const;
  Tensor Sigmoid() const;
  Tensor Softmax(int axis = -1) const;
  Tensor LogSoftmax(int axis = -1) const;

  Tensor Abs() const;
  Tensor Relu() const;

  // Over one axis, which `keep` leaves with size 1, or over all elements.
  Tensor Sum(std::optional<int> axis = {}, bool keep = false) const;
  Tensor Mean(std::optional<int> axis = {}, bool keep = false) const;
  Tensor Max(std::optional<int> axis = {}, bool keep = false) const;
  /// The first of equal maxima.
  Tensor ArgMax(std::optional<int> axis = {}, bool keep = false) const;
  Tensor Any(std::optional<int> axis = {}, bool keep = false) const;
  Tensor All(std::optional<int> axis = {}, bool keep = false) const;

  // In place, unless a gradient is being recorded: the handle then moves to a new tensor.
  Tensor& operator+=(const Argument& other);
  Tensor& operator-=(const Argument& other);
  Tensor& operator*=(const Argument& other);
  Tensor& operator/=(const Argument& other);
  /// Overwrites the elements, converting and broadcasting. No gradient is recorded.
  void CopyFrom(const Argument& source) const;
  /// Makes every handle to this tensor see the other's memory, shape and type.
  void SetData(const Tensor& other) const;

  bool RequiresGrad() const;
  /// For a floating-point tensor that no recorded operation made.
  Tensor SetRequiresGrad(bool required = true) const;
  /// The same memory, outside any record.
  Tensor Detach() const;
  /// Adds to Grad() of each tensor that this one was made from. `seed` is the gradient at this
  /// one, and may be left out if it has one element.
  void Backward(const Tensor& seed = {}) const;
  /// Undefined until a Backward reaches it.
  Tensor Grad() const;
  void ClearGrad() const;

 private:
  friend struct TensorImpl;

  static Tensor Sharing(const std::shared_ptr<void>& owner, MatrixView view);
  static Tensor CopyOf(const void* values, const Sizes& shape, DType type, Device device);
  void CopyOut(void* to, DType type, int64_t count) const;
  Tensor Element(const Sizes& index) const;

  template <typename Values>
  static auto Flatten(const Values& values, size_t depth, Sizes& shape, std::string& bytes);

  std::shared_ptr<TensorImpl> impl_;
};

/// A tensor or a number. As in PyTorch, a number changes the result's type only if it is of a
/// higher kind: integer above bool, floating point above integer.
class Argument {
 public:
  Argument(Tensor tensor) : tensor(std::move(tensor)) {}
  template <typename T>
    requires std::is_arithmetic_v<T>
  Argument(T number) : is_number(true) {
    using Wide = std::conditional_t<std::is_integral_v<T>, int64_t, double>;
    tensor =
        Tensor::Of(std::conditional_t<std::is_same_v<T, bool>, bool, Wide>(number), Device::Cpu());
  }

  Tensor tensor;
  bool is_number = false;
};

// These broadcast. Division gives floating point, and comparisons give bool.
Tensor operator+(const Argument& a, const Argument& b);
Tensor operator-(const Argument& a, const Argument& b);
Tensor operator*(const Argument& a, const Argument& b);
Tensor operator/(const Argument& a, const Argument& b);
Tensor operator-(const Tensor& a);
Tensor operator<(const Argument& a, const Argument& b);
Tensor operator<=(const Argument& a, const Argument& b);
Tensor operator>(const Argument& a, const Argument& b);
Tensor operator>=(const Argument& a, const Argument& b);
Tensor Eq(const Argument& a, const Argument& b);
Tensor Ne(const Argument& a, const Argument& b);
Tensor Where(const Tensor& condition, const Argument& yes, const Argument& no);

/// Whether the shapes and all elements are equal.
bool operator==(const Tensor& a, const Tensor& b);
/// Whether |a - b| <= atol + rtol * |b| everywhere, after broadcasting.
bool AllClose(const Tensor& a, const Tensor& b, double rtol = 1e-5, double atol = 1e-8);

std::ostream& operator<<(std::ostream& out, const Tensor& tensor);

/// The gradients of `output` at each of `inputs`, leaving Grad() alone. With `create_graph` they
/// are recorded, so that they have gradients too.
std::vector<Tensor> Grad(const Tensor& output, const std::vector<Tensor>& inputs,
                         bool create_graph = false, const Tensor& seed = {});

/// While one exists, its thread records nothing.
class NoGrad {
 public:
  NoGrad();
  NoGrad(const NoGrad&) = delete;
  NoGrad& operator=(const NoGrad&) = delete;
  ~NoGrad();

 private:
  bool was_recording_;
};

struct NamedTensor {
  std::string name;
  Tensor tensor;
};

/// Returns a number of the innermost type.
template <typename Values>
auto Tensor::Flatten(const Values& values, size_t depth, Sizes& shape, std::string& bytes) {
  if constexpr (std::is_arithmetic_v<Values>) {
    bytes.append(reinterpret_cast<const char*>(&values), sizeof(values));
    return values;
  } else {
    using Item = std::ranges::range_value_t<Values>;
    const int64_t size = std::ranges::distance(values);
    if (depth == shape.size()) shape.push_back(size);
    Require(shape[depth] == size, "found a row of {} values, expected {} as in the first", size,
            shape[depth]);
    for (const Item& item : values) Flatten(item, depth + 1, shape, bytes);
    return decltype(Flatten(std::declval<Item>(), depth, shape, bytes)){};
  }
}

template <typename Values>
Tensor Tensor::Of(const Values& values, Device device) {
  Sizes shape;
  std::string bytes;
  [[maybe_unused]] const auto number = Flatten(values, 0, shape, bytes);
  return CopyOf(bytes.data(), shape, DTypeOf<std::remove_const_t<decltype(number)>>(), device);
}

template <typename T>
std::vector<T> Tensor::ToVector() const {
  std::vector<std::conditional_t<std::is_same_v<T, bool>, uint8_t, T>> values(NumElements());
  Detach().To(DTypeOf<T>()).CopyOut(values.data(), DTypeOf<T>(), NumElements());
  if constexpr (std::is_same_v<T, bool>) {
    return {values.begin(), values.end()};
  } else {
    return values;
  }
}

template <typename T>
T Tensor::As() const {
  if constexpr (std::is_arithmetic_v<T>) {
    Require(NumElements() == 1, "found a tensor of {} elements, expected one", NumElements());
    return ToVector<T>()[0];
  } else if constexpr (std::is_arithmetic_v<typename T::value_type>) {
    Require(Rank() == 1, "found {} axes where one level of vector is left", Rank());
    return ToVector<typename T::value_type>();
  } else {
    T rows;
    for (const Tensor& row : Unbind()) rows.push_back(row.As<typename T::value_type>());
    return rows;
  }
}

}  // namespace linnet
