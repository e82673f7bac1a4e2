// Operations along one axis.
#include "linnet/matrix/ops/basic.h"
#include "linnet/matrix/ops/launch.h"
#include "linnet/tensor/autograd.h"

namespace linnet {
namespace {

/// `reduce` takes a tensor whose last axis is the one to go, and leaves that with size 1.
Tensor Reduce(const Tensor& x, std::optional<int> axis, bool keep,
              Tensor (*reduce)(const Tensor&)) {
  Require(x.Type() != DType::kQUInt8, "quint8 has no arithmetic; Dequantize converts it");
  if (!axis) return reduce(x.Reshape({-1})).View(Sizes(keep ? x.Rank() : 0, 1));
  const Tensor kept = reduce(x.Transpose(*axis, -1).Contiguous()).Transpose(*axis, -1).Contiguous();
  return keep ? kept : kept.Squeeze(axis);
}

Tensor OnePerRow(const Tensor& rows, DType type) {
  Sizes shape = rows.Shape();
  shape.back() = 1;
  return Tensor::Zeros(shape, type, rows.GetDevice());
}

Tensor ReduceElements(bool arg_max, const Tensor& rows) {
  Tensor out = OnePerRow(rows, DType::kInt64);
  Operation("ReduceElements", ConstMatrixView(nullptr, 0, 0, 0, DataType::kFloat, out.GetDevice()))
      .Run(kernels::ReduceElements{arg_max, DenseData(rows).first, rows.Type(),
                                   static_cast<int>(rows.Size(-1)),
                                   reinterpret_cast<int64_t*>(DenseData(out).first)},
           1, static_cast<int>(out.NumElements()));
  return out;
}

Tensor ArgMaxOfRows(const Tensor& rows) {
  Require(rows.Size(-1) > 0, "an axis of size 0 has no maximum");
  return ReduceElements(/*arg_max=*/true, rows);
}

Tensor SumOfRows(const Tensor& rows) {
  if (!IsFloating(rows.Type())) return ReduceElements(/*arg_max=*/false, rows);
  // A float that grows by small steps loses them, so long sums are done in double.
  constexpr int64_t kLong = 4096;
  const int64_t length = rows.Size(-1);
  const Tensor in = rows.Detach().To(length > kLong ? DType::kFloat64 : WorkingType(rows.Type()));
  const Tensor out = OnePerRow(in, in.Type());
  if (in.NumElements() > 0)
    RowDots(RowsOf(in, length), RowsOf(Tensor::Ones({length}, in.Type(), in.GetDevice()), length),
            RowsOf(out, 1));
  return Record("Sum", Rule::kLinear, {rows}, out.To(rows.Type()),
                [](const BackwardCall& call) -> InputGrads {
                  return {call.grad.Expand(call.in[0].Shape())};
                });
}

Tensor MaxOfRows(const Tensor& rows) {
  const Tensor chosen = Eq(ArgMaxOfRows(rows), Tensor::Range(rows.Size(-1), rows.GetDevice()));
  return SumOfRows(Where(chosen, rows, false)).To(rows.Type());
}

Tensor Normalized(BasicActivation activation, const Tensor& x, int axis) {
  const Tensor in = x.Detach().To(WorkingType(x.Type())).Transpose(axis, -1).Contiguous();
  const Tensor out = Uninitialized(in.Shape(), in.Type(), in.GetDevice());
  Activate(activation, RowsOf(in, in.Size(-1)), RowsOf(out, in.Size(-1)));
  return Record(
      "Softmax", Rule::kReadsValues, {x},
      out.Transpose(axis, -1).To(IsFloating(x.Type()) ? x.Type() : out.Type()).Contiguous(),
      [=](const BackwardCall& call) -> InputGrads {
        if (activation == BasicActivation::kLogSoftmax)
          return {call.grad - call.out.Exp() * call.grad.Sum(axis, true)};
        return {call.out * (call.grad - (call.grad * call.out).Sum(axis, true))};
      });
}

}  // namespace

Tensor Tensor::Sum(std::optional<int> axis, bool keep) const {
  return Reduce(*this, axis, keep, SumOfRows);
}
Tensor Tensor::Max(std::optional<int> axis, bool keep) const {
  return Reduce(*this, axis, keep, MaxOfRows);
}
Tensor Tensor::ArgMax(std::optional<int> axis, bool keep) const {
  return Reduce(*this, axis, keep, ArgMaxOfRows);
}

Tensor Tensor::Mean(std::optional<int> axis, bool keep) const {
  const Tensor mean =
      To(WorkingType(Type())).Sum(axis, keep) / (axis ? Size(*axis) : NumElements());
  return IsFloating(Type()) ? mean.To(Type()) : mean;
}

Tensor Tensor::Any(std::optional<int> axis, bool keep) const {
  return To(DType::kBool).Sum(axis, keep) > 0;
}
Tensor Tensor::All(std::optional<int> axis, bool keep) const {
  return Eq(Eq(*this, false).Sum(axis, keep), 0);
}

Tensor Tensor::Softmax(int axis) const {
  return Normalized(BasicActivation::kSoftmax, *this, axis);
}
Tensor Tensor::LogSoftmax(int axis) const {
  return Normalized(BasicActivation::kLogSoftmax, *this, axis);
}

}  // namespace linnet
