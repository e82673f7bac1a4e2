// How an operation's checked front reaches its kernel.
#pragma once

#include "linnet/matrix/backend.h"
#include "linnet/matrix/kernels/list.h"
#include "linnet/matrix/profile.h"

namespace linnet {

/// One call of an operation. All its views must share the type and device of `like`.
class Operation {
 public:
  Operation(const char* name, ConstMatrixView like) : name_(name), like_(like) {}

  kernels::In In(ConstMatrixView view, int rows, int cols) const {
    Check(view, rows, cols, like_.Type());
    return {view.Data(), view.Stride()};
  }
  kernels::Out Out(MatrixView view, int rows, int cols) const {
    Check(view, rows, cols, like_.Type());
    return {view.Data(), view.Stride()};
  }
  // These expect the shape of `like`.
  kernels::In In(ConstMatrixView view) const { return In(view, like_.NumRows(), like_.NumCols()); }
  kernels::Out Out(MatrixView view) const { return Out(view, like_.NumRows(), like_.NumCols()); }
  kernels::In InOrRepeatedRow(ConstMatrixView view) const {
    return view.NumRows() == 1 ? kernels::In{In(view, 1, like_.NumCols()).data, 0} : In(view);
  }

  template <typename Byte>
  auto* Indices(BasicView<Byte> view, int count) const {
    Check(view, 1, count, DataType::kInt32);
    using Index = std::conditional_t<std::is_const_v<Byte>, const int32_t, int32_t>;
    return reinterpret_cast<Index*>(view.Data());
  }
  const int32_t* Indices(ConstMatrixView view) const { return Indices(view, view.NumCols()); }

  template <typename Args>
  void Run(const Args& args, int rows, int cols, int64_t effort = 1) const {
    if (rows == 0 || cols == 0) return;
    const ProfileScope scope(name_, like_.GetDevice());
    like_.GetDevice().GetBackend().Run(
        {kernels::All::IndexOf<Args>(), &args, like_.Type(), rows, cols, effort});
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

  const char* name_;
  ConstMatrixView like_;
};

}  // namespace linnet
