// How an operation's checked front reaches its kernel.
#pragma once

#include <array>

#include "linnet/matrix/backend.h"
#include "linnet/matrix/kernels/list.h"
#include "linnet/matrix/profile.h"
#include "linnet/matrix/sequence-layout.h"

namespace linnet {

template <typename Byte>
Access AccessOf(BasicView<Byte> view) {
  constexpr int kAlignment = 16;
  if (view.Empty()) return {nullptr, nullptr, false, true};
  const int64_t pitch = view.NumRows() > 1 ? view.Stride() * SizeOf(view.Type()) : 0;
  // A column holds one result for each row, and is never read as vectors.
  const bool aligned =
      view.NumCols() == 1 || (reinterpret_cast<uintptr_t>(view.Data()) | pitch) % kAlignment == 0;
  const std::byte* last_row = view.Data() + (view.NumRows() - 1) * pitch;
  return {view.Data(), last_row + int64_t{view.NumCols()} * SizeOf(view.Type()),
          /*writes=*/!std::is_const_v<Byte>, aligned};
}

/// One call of an operation. All its views must share the type and device of `like`. Every address
/// in a kernel's arguments must come through here, which is how a GPU learns what the kernel uses.
class Operation {
 public:
  Operation(const char* name, ConstMatrixView like) : name_(name), like_(like) {}

  kernels::In In(ConstMatrixView view, int rows, int cols) const {
    Check(view, rows, cols, like_.Type());
    Note(AccessOf(view));
    return {view.Data(), view.Stride()};
  }
  kernels::Out Out(MatrixView view, int rows, int cols) const {
    Check(view, rows, cols, like_.Type());
    Note(AccessOf(view));
    return {view.Data(), view.Stride()};
  }
  // These expect the shape of `like`.
  kernels::In In(ConstMatrixView view) const { return In(view, like_.NumRows(), like_.NumCols()); }
  kernels::Out Out(MatrixView view) const { return Out(view, like_.NumRows(), like_.NumCols()); }
  kernels::In InOrRepeatedRow(ConstMatrixView view) const {
    return view.NumRows() == 1 ? kernels::In{In(view, 1, like_.NumCols()).data, 0} : In(view);
  }

  kernels::In RowIfAny(ConstMatrixView view) const {
    return view.Empty() ? kernels::In{} : In(view, 1, like_.NumCols());
  }

  template <typename Byte>
  auto* Indices(BasicView<Byte> view, int count) const {
    Check(view, 1, count, DataType::kInt32);
    Note(AccessOf(view));
    using Index = std::conditional_t<std::is_const_v<Byte>, const int32_t, int32_t>;
    return reinterpret_cast<Index*>(view.Data());
  }
  const int32_t* Indices(ConstMatrixView view) const { return Indices(view, view.NumCols()); }
  kernels::Sequences Tables(const SequenceLayout& layout) const {
    return {Indices(layout.SequenceStarts(like_.GetDevice())),
            Indices(layout.RowSequences(like_.GetDevice()))};
  }

  /// For values on the device that are no matrix. They may be absent.
  template <typename T>
  T* Objects(T* first, int count = 1) const {
    if (first == nullptr) return nullptr;
    Note({reinterpret_cast<const std::byte*>(first),
          reinterpret_cast<const std::byte*>(first + count), !std::is_const_v<T>, true});
    return first;
  }

  template <typename Args>
  void Run(const Args& args, int rows, int cols, int64_t effort = 1) const {
    if (rows == 0 || cols == 0) return;
    const ProfileScope scope(name_, like_.GetDevice());
    const std::span<const Access> known(accesses_.data(), noted_ <= kMostAccesses ? noted_ : 0);
    like_.GetDevice().GetBackend().Run(
        {kernels::All::IndexOf<Args>(), &args, like_.Type(), rows, cols, effort, known});
  }
  template <typename Args>
  void Run(const Args& args, int64_t effort = 1) const {
    Run(args, like_.NumRows(), like_.NumCols(), effort);
  }

  template <typename Product>
  void Multiply(const Product& product) const {
    if (product.out.Empty()) return;
    const ProfileScope scope(name_, like_.GetDevice());
    like_.GetDevice().GetBackend().Multiply(product);
  }

 private:
  void Check(ConstMatrixView view, int rows, int cols, DataType type) const {
    if (view.NumRows() != rows || view.NumCols() != cols || view.Type() != type ||
        view.GetDevice() != like_.GetDevice() || like_.Type() == DataType::kInt32) [[unlikely]] {
      Refuse(view, rows, cols, type);
    }
  }
  [[noreturn]] void Refuse(ConstMatrixView view, int rows, int cols, DataType type) const;
  void Note(const Access& access) const {
    if (noted_ < kMostAccesses) accesses_[noted_] = access;
    ++noted_;
  }

  const char* name_;
  ConstMatrixView like_;
  mutable std::array<Access, kMostAccesses> accesses_;
  mutable int noted_ = 0;
};

}  // namespace linnet
