// Arithmetic, comparisons and functions of each element. Floating point takes the vector kernels.
#include <algorithm>

#include "linnet/matrix/ops/basic.h"
#include "linnet/matrix/ops/launch.h"
#include "linnet/tensor/autograd.h"

namespace linnet {
namespace {

using kernels::ElementFunction;

int KindOf(DType type) { return type == DType::kBool ? 0 : IsFloating(type) ? 2 : 1; }

DType CommonType(const Argument& a, const Argument& b) {
  if (a.is_number && !b.is_number) return CommonType(b, a);
  const DType left = a.tensor.Type();
  const DType right = b.tensor.Type();
  Require(left != DType::kQUInt8 && right != DType::kQUInt8,
          "quint8 has no arithmetic; Dequantize converts it");
  if (b.is_number) {
    if (IsFloating(right) && (a.is_number || !IsFloating(left))) return DType::kFloat32;
    return KindOf(right) > KindOf(left) ? right : left;
  }
  // Of these pairs, neither type holds the other's values.
  const auto [low, high] = std::minmax(left, right);
  if (low == DType::kUInt8 && high == DType::kInt8) return DType::kInt32;
  return low == DType::kFloat16 && high == DType::kBFloat16 ? DType::kFloat32 : high;
}

/// Two operands on one device. Integers keep their types, so that a large number compares rightly.
struct Pair {
  Pair(const Argument& left, const Argument& right, DType type)
      : type(type),
        shape(BroadcastShapes(left.tensor.Shape(), right.tensor.Shape())),
        device((left.is_number ? right : left).tensor.GetDevice()),
        a(Ready(left)),
        b(Ready(right)) {}
  Pair(const Argument& left, const Argument& right) : Pair(left, right, CommonType(left, right)) {}

  Tensor Ready(const Argument& operand) const {
    const Tensor tensor = IsFloating(type) ? operand.tensor.To(WorkingType(type)) : operand.tensor;
    return operand.is_number ? tensor.To(device) : tensor;
  }

  Tensor ByElement(ElementFunction function, DType result) const {
    Tensor out = Uninitialized(shape, result, device);
    MapElements(function, {a, b}, out);
    return out;
  }

  Tensor ByVector(void (*kernel)(ConstMatrixView, ConstMatrixView, MatrixView)) const {
    RequireSameDevice(a, b);
    const NoGrad no_grad;
    const Tensor out = Uninitialized(shape, WorkingType(type), device);
    const int64_t count = out.NumElements();
    kernel(RowsOf(a.Expand(shape).Contiguous(), count, device),
           RowsOf(b.Expand(shape).Contiguous(), count, device), RowsOf(out, count));
    return out.To(type);
  }

  DType type;
  Sizes shape;
  Device device;
  Tensor a;
  Tensor b;
};

Tensor Compare(ElementFunction function, const Argument& a, const Argument& b) {
  const NoGrad no_grad;
  const DType type = CommonType(a, b);
  if (!IsFloating(type)) return Pair(a, b, type).ByElement(function, DType::kBool);
  const auto rounded = [&](Argument operand) {
    operand.tensor = operand.tensor.To(type);
    return operand;
  };
  return Pair(rounded(a), rounded(b), type).ByElement(function, DType::kBool);
}

DType FloatingType(DType type) { return IsFloating(type) ? type : DType::kFloat32; }

/// `slope` gives the derivative from the input and the output.
Tensor Function(std::string_view name, const Tensor& x,
                FunctionRef<void(ConstMatrixView, MatrixView)> kernel,
                Tensor (*slope)(const Tensor& in, const Tensor& out)) {
  const Tensor in = x.Detach().To(WorkingType(x.Type())).Contiguous();
  const Tensor out = Uninitialized(in.Shape(), in.Type(), in.GetDevice());
  kernel(RowsOf(in, in.NumElements()), RowsOf(out, in.NumElements()));
  return Record(name, Rule::kReadsValues, {x}, out.To(FloatingType(x.Type())),
                [slope](const BackwardCall& call) -> InputGrads {
                  return {call.grad * slope(call.in[0], call.out)};
                });
}

Tensor& Assign(Tensor& target, const Tensor& result) {
  if (result.RequiresGrad()) {
    Require(!target.RequiresGrad() || TensorImpl::Of(target).node != nullptr,
            "a tensor that requires a gradient can change in place only under NoGrad");
    return target = result;
  }
  Require(KindOf(result.Type()) <= KindOf(target.Type()),
          "a result of {} does not fit in place into {}", NameOf(result.Type()),
          NameOf(target.Type()));
  target.CopyFrom(result);
  return target;
}

}  // namespace

void MapElements(ElementFunction function, const std::vector<Tensor>& inputs, const Tensor& out) {
  std::vector<Tensor> arrays = {out};
  kernels::MapElements args{.function = function, .integral = !IsFloating(out.Type())};
  for (const Tensor& input : inputs) {
    RequireSameDevice(input, out);
    arrays.push_back(
        (input.Type() == DType::kQUInt8 ? input.Dequantize() : input.Detach()).Expand(out.Shape()));
    args.integral = args.integral && !IsFloating(arrays.back().Type());
  }
  Require(out.Type() != DType::kQUInt8, "a quint8 tensor cannot be overwritten");
  if (out.NumElements() == 0) return;
  const auto slot = [&](size_t index) -> kernels::Elements& {
    return index == 0 ? args.out : args.in[index - 1];
  };
  // Axes that every array crosses evenly count as one.
  for (int axis = 0; axis < out.Rank(); ++axis) {
    const auto size = static_cast<int>(out.Size(axis));
    if (size == 1) continue;
    const auto stride = [&](size_t index) {
      return arrays[index].Strides()[axis] * SizeOf(arrays[index].Type());
    };
    bool joins = args.axes > 0;
    for (size_t index = 0; joins && index < arrays.size(); ++index)
      joins = slot(index).strides[args.axes - 1] == stride(index) * size;
    if (!joins) {
      Require(args.axes < kernels::kMostAxes,
              "found more than {} axes that are not in row-major order", kernels::kMostAxes);
      args.sizes[args.axes++] = 1;
    }
    args.sizes[args.axes - 1] *= size;
    for (size_t index = 0; index < arrays.size(); ++index)
      slot(index).strides[args.axes - 1] = stride(index);
  }
  if (args.axes == 0) args.sizes[args.axes++] = 1;
  for (size_t index = 0; index < arrays.size(); ++index) {
    slot(index).data = DenseData(arrays[index]).first;
    slot(index).type = arrays[index].Type();
  }
  const int cols = args.sizes[args.axes - 1];
  Operation("MapElements", ConstMatrixView(nullptr, 0, 0, 0, DataType::kFloat, out.GetDevice()))
      .Run(args, static_cast<int>(out.NumElements() / cols), cols);
}

Tensor operator+(const Argument& a, const Argument& b) {
  const Pair pair(a, b);
  if (!IsFloating(pair.type)) return pair.ByElement(ElementFunction::kAdd, pair.type);
  return Record("+", Rule::kLinear, {pair.a, pair.b},
                pair.ByVector([](auto x, auto y, auto out) { AddScaled(1, x, 1, y, out); }),
                [](const BackwardCall& call) -> InputGrads { return {call.grad, call.grad}; });
}

Tensor operator-(const Argument& a, const Argument& b) {
  const Pair pair(a, b);
  if (!IsFloating(pair.type)) return pair.ByElement(ElementFunction::kSubtract, pair.type);
  return Record("-", Rule::kLinear, {pair.a, pair.b},
                pair.ByVector([](auto x, auto y, auto out) { AddScaled(1, x, -1, y, out); }),
                [](const BackwardCall& call) -> InputGrads {
                  return {call.grad, call.If(1, [&] { return -call.grad; })};
                });
}

Tensor operator*(const Argument& a, const Argument& b) {
  const Pair pair(a, b);
  if (!IsFloating(pair.type)) return pair.ByElement(ElementFunction::kMultiply, pair.type);
  return Record("*", Rule::kReadsValues, {pair.a, pair.b},
                pair.ByVector([](auto x, auto y, auto out) { MultiplyElements(x, y, out); }),
                [](const BackwardCall& call) -> InputGrads {
                  return {call.If(0, [&] { return call.grad * call.in[1]; }),
                          call.If(1, [&] { return call.grad * call.in[0]; })};
                });
}

Tensor operator/(const Argument& a, const Argument& b) {
  const Pair pair(a, b, FloatingType(CommonType(a, b)));
  return Record("/", Rule::kReadsValues, {pair.a, pair.b}, pair.ByVector(DivideElements),
                [](const BackwardCall& call) -> InputGrads {
                  const Tensor share = call.grad / call.in[1];
                  return {share, call.If(1, [&] { return -share * call.out; })};
                });
}

Tensor operator-(const Tensor& a) { return a * -1; }

Tensor& Tensor::operator+=(const Argument& other) { return Assign(*this, *this + other); }
Tensor& Tensor::operator-=(const Argument& other) { return Assign(*this, *this - other); }
Tensor& Tensor::operator*=(const Argument& other) { return Assign(*this, *this * other); }
Tensor& Tensor::operator/=(const Argument& other) { return Assign(*this, *this / other); }

Tensor operator<(const Argument& a, const Argument& b) {
  return Compare(ElementFunction::kLess, a, b);
}
Tensor operator<=(const Argument& a, const Argument& b) {
  return Compare(ElementFunction::kLessOrEqual, a, b);
}
Tensor operator>(const Argument& a, const Argument& b) { return b < a; }
Tensor operator>=(const Argument& a, const Argument& b) { return b <= a; }
Tensor Eq(const Argument& a, const Argument& b) { return Compare(ElementFunction::kEqual, a, b); }
Tensor Ne(const Argument& a, const Argument& b) {
  return Compare(ElementFunction::kNotEqual, a, b);
}

Tensor Where(const Tensor& condition, const Argument& yes, const Argument& no) {
  Require(condition.Type() == DType::kBool, "found a condition of {}, expected bool",
          NameOf(condition.Type()));
  const Pair pair(yes, no);
  const Device device = condition.GetDevice();
  const std::vector<Tensor> inputs = {condition, yes.is_number ? pair.a.To(device) : pair.a,
                                      no.is_number ? pair.b.To(device) : pair.b};
  const Tensor out =
      Uninitialized(BroadcastShapes(condition.Shape(), pair.shape), pair.type, device);
  MapElements(ElementFunction::kSelect, inputs, out);
  return Record(
      "Where", Rule::kReadsValues, inputs, out, [](const BackwardCall& call) -> InputGrads {
        return {{}, call.If(1, [&] { return Where(call.in[0], call.grad, 0); }), call.If(2, [&] {
                  return Where(call.in[0], 0, call.grad);
                })};
      });
}

bool operator==(const Tensor& a, const Tensor& b) {
  if (!a.Defined() || !b.Defined()) return a.Defined() == b.Defined();
  const auto plain = [](const Tensor& x) {
    return x.Type() == DType::kQUInt8 ? x.Dequantize() : x.ToDense();
  };
  return a.Shape() == b.Shape() && Eq(plain(a), plain(b).To(a.GetDevice())).All().As<bool>();
}

bool AllClose(const Tensor& a, const Tensor& b, double rtol, double atol) {
  const NoGrad no_grad;
  const Tensor x = a.To(DType::kFloat64);
  const Tensor y = b.To(DType::kFloat64).To(a.GetDevice());
  // Written so, an infinite `y` makes NaN, and is close only to itself.
  return (Eq(x, y) + ((x - y).Abs() - rtol * y.Abs() <= atol)).All().As<bool>();
}

Tensor Tensor::Exp() const {
  return Function(
      "Exp", *this, [](auto in, auto out) { linnet::Exp(in, out); },
      [](const Tensor&, const Tensor& y) { return y; });
}

Tensor Tensor::Log() const {
  return Function(
      "Log", *this, [](auto in, auto out) { linnet::Log(in, 0, out); },
      [](const Tensor& x, const Tensor&) { return 1 / x; });
}

Tensor Tensor::Sqrt() const {
  return Function(
      "Sqrt", *this, [](auto in, auto out) { linnet::Sqrt(in, out); },
      [](const Tensor&, const Tensor& y) { return 0.5 / y; });
}

Tensor Tensor::Tanh() const {
  return Function(
      "Tanh", *this, [](auto in, auto out) { Activate(BasicActivation::kTanh, in, out); },
      [](const Tensor&, const Tensor& y) { return 1 - y * y; });
}

Tensor Tensor::Sigmoid() const {
  return Function(
      "Sigmoid", *this, [](auto in, auto out) { Activate(BasicActivation::kSigmoid, in, out); },
      [](const Tensor&, const Tensor& y) { return y * (1 - y); });
}

Tensor Tensor::Relu() const {
  if (!IsFloating(Type())) return Where(*this < 0, false, *this);
  return Function(
      "Relu", *this, [](auto in, auto out) { Activate(BasicActivation::kRelu, in, out); },
      [](const Tensor&, const Tensor& y) { return y > 0; });
}

Tensor Tensor::Abs() const { return *this * ((*this > 0).To(Type()) - (*this < 0).To(Type())); }

Tensor Tensor::Pow(double exponent) const {
  const Tensor base = To(FloatingType(Type()));
  if (exponent == 2) return base * base;
  const Tensor out = Uninitialized(Shape(), base.Type(), GetDevice());
  MapElements(ElementFunction::kPower, {base, Of(exponent, GetDevice())}, out);
  return Record("Pow", Rule::kReadsValues, {base}, out,
                [=](const BackwardCall& call) -> InputGrads {
                  return {call.grad * exponent * call.in[0].Pow(exponent == 0 ? 0 : exponent - 1)};
                });
}

}  // namespace linnet
