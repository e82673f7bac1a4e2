// What every back end's Team is built from. Included as all-inl.h is.

/// The row that a team works on, and typed access to the operands.
template <typename T>
struct RowOwner {
  using Scalar = T;

  int row;
  int cols;

  LINNET_KERNEL static const T* Row(kernels::In operand, int64_t index) {
    return static_cast<const T*>(operand.data) + index * operand.stride;
  }
  LINNET_KERNEL static T* Row(kernels::Out operand, int64_t index) {
    return static_cast<T*>(operand.data) + index * operand.stride;
  }
  LINNET_KERNEL const T* Row(kernels::In operand) const { return Row(operand, row); }
  LINNET_KERNEL T* Row(kernels::Out operand) const { return Row(operand, row); }
};

/// A range of Item{first, size}, Item{first + step, size} and so on, below `size`.
template <typename Item>
struct Strided {
  int first;
  int step;
  int size;

  // NOLINTBEGIN(readability-identifier-naming): a range-for needs these names.
  LINNET_KERNEL Strided begin() const { return *this; }
  LINNET_KERNEL int end() const { return size; }
  // NOLINTEND(readability-identifier-naming)
  LINNET_KERNEL bool operator!=(int last) const { return first < last; }
  LINNET_KERNEL void operator++() { first += step; }
  LINNET_KERNEL Item operator*() const {
    if constexpr (std::is_same_v<Item, int>) {
      return first;
    } else {
      return Item{first, size};
    }
  }
};
