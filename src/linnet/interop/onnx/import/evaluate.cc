// Functions of each element, and the arithmetic of shapes.
#include "linnet/interop/onnx/import/evaluate.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <numbers>
#include <set>

#include "linnet/tensor/tensor-impl.h"

namespace linnet {
namespace {

using Unary = std::function<double(double)>;
using Binary = Tensor (*)(const Tensor&, const Tensor&);

/// NaN stays NaN.
double Clamp(double x, double low, double high) { return std::min(std::max(x, low), high); }

double Gelu(double x, bool by_tanh) {
  const double cubic = std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x);
  return x * (1 + (by_tanh ? std::tanh(cubic) : std::erf(x / std::numbers::sqrt2))) / 2;
}

double Elu(double x, double alpha) { return x < 0 ? alpha * std::expm1(x) : x; }

/// Null unless the node is a function of one number.
Unary UnaryOf(const GraphNode& node) {
  static const std::map<std::string, Unary> plain = {
      {"Abs", [](double x) { return std::abs(x); }},
      {"Ceil", [](double x) { return std::ceil(x); }},
      {"Cos", [](double x) { return std::cos(x); }},
      {"Erf", [](double x) { return std::erf(x); }},
      {"Exp", [](double x) { return std::exp(x); }},
      {"Floor", [](double x) { return std::floor(x); }},
      {"HardSwish", [](double x) { return x * Clamp(x / 6 + 0.5, 0, 1); }},
      {"Log", [](double x) { return std::log(x); }},
      {"Neg", [](double x) { return -x; }},
      {"Not", [](double x) { return x == 0 ? 1 : 0; }},
      {"Reciprocal", [](double x) { return 1 / x; }},
      {"Relu", [](double x) { return x < 0 ? 0 : x; }},
      {"Sigmoid", [](double x) { return 1 / (1 + std::exp(-x)); }},
      {"Sin", [](double x) { return std::sin(x); }},
      {"Sqrt", [](double x) { return std::sqrt(x); }},
      {"Tanh", [](double x) { return std::tanh(x); }}};
  const std::string& type = node.Type();
  if (plain.contains(type)) return plain.at(type);
  if (type == "Gelu")
    return
        [by_tanh = node.Text("approximate", "") == "tanh"](double x) { return Gelu(x, by_tanh); };
  if (type == "Elu") return [alpha = node.Float("alpha", 1)](double x) { return Elu(x, alpha); };
  if (type == "Swish")
    return [alpha = node.Float("alpha", 1)](double x) { return x / (1 + std::exp(-alpha * x)); };
  if (type == "Celu")
    return [alpha = node.Float("alpha", 1)](double x) { return Elu(x / alpha, 1) * alpha; };
  if (type == "Selu") {
    return [alpha = node.Float("alpha", kSeluAlpha),
            gamma = node.Float("gamma", kSeluGamma)](double x) { return gamma * Elu(x, alpha); };
  }
  if (type == "LeakyRelu")
    return [alpha = node.Float("alpha", 0.01)](double x) { return x < 0 ? alpha * x : x; };
  if (type == "HardSigmoid") {
    return [alpha = node.Float("alpha", 0.2), beta = node.Float("beta", 0.5)](double x) {
      return Clamp(alpha * x + beta, 0, 1);
    };
  }
  if (type == "Clip") {
    return [low = node.Number("min", 1, -HUGE_VAL),
            high = node.Number("max", 2, HUGE_VAL)](double x) { return Clamp(x, low, high); };
  }
  if (type == "Pow") {
    Require(node.Required(1).NumElements() == 1, "expected one exponent for all its values");
    return [exponent = node.inputs[1].As<double>()](double x) { return std::pow(x, exponent); };
  }
  return nullptr;
}

Tensor Apply(const Unary& function, const Tensor& x) {
  std::vector<double> values = x.ToVector<double>();
  for (double& value : values) value = function(value);
  return Tensor::Of(values, Device::Cpu()).View(x.Shape()).To(x.Type());
}

/// Integers round towards zero.
Tensor Divide(const Tensor& a, const Tensor& b) { return (a.To(DType::kFloat64) / b).To(a.Type()); }

const std::map<std::string, Binary>& Binaries() {
  using T = const Tensor&;
  static const std::map<std::string, Binary> binaries = {
      {"Add", [](T a, T b) { return a + b; }},
      {"Sub", [](T a, T b) { return a - b; }},
      {"Mul", [](T a, T b) { return a * b; }},
      {"Div", Divide},
      {"Max", [](T a, T b) { return Where(a < b, b, a); }},
      {"Min", [](T a, T b) { return Where(a > b, b, a); }},
      {"PRelu", [](T x, T slope) { return Where(x < 0, x * slope, x); }},
      {"And", [](T a, T b) { return Where(a, b, a); }},
      {"Or", [](T a, T b) { return Where(a, a, b); }},
      {"Xor", [](T a, T b) { return Ne(a, b); }},
      {"Equal", [](T a, T b) { return Eq(a, b); }},
      {"Less", [](T a, T b) { return a < b; }},
      {"LessOrEqual", [](T a, T b) { return a <= b; }},
      {"Greater", [](T a, T b) { return a > b; }},
      {"GreaterOrEqual", [](T a, T b) { return a >= b; }}};
  return binaries;
}

/// A result that is no larger than an operand needs no limit. That operand may be a large weight.
Tensor Combine(Binary operation, const Tensor& a, const Tensor& b) {
  const Sizes shape = BroadcastShapes(a.Shape(), b.Shape());
  if (CountElements(shape) > std::max(a.NumElements(), b.NumElements())) Bounded(shape);
  return operation(a, b);
}

Tensor SumOfInputs(const GraphNode& node) {
  Tensor sum = node.Required(0);
  for (size_t index = 1; index < node.inputs.size(); ++index)
    sum = Combine(Binaries().at("Add"), sum, node.Required(index));
  return sum;
}

/// It has the sign of the divisor, or with `fmod` that of the dividend.
Tensor Remainder(const GraphNode& node) {
  const Tensor dividend = node.Required(0);
  const Tensor divisor = node.Required(1);
  const bool truncates = node.Int("fmod", 0) != 0;
  const Tensor quotient = Apply([&](double x) { return truncates ? std::trunc(x) : std::floor(x); },
                                Combine(Divide, dividend.To(DType::kFloat64), divisor));
  return (dividend - quotient * divisor).To(dividend.Type());
}

Tensor ShapeOf(const GraphNode& node) {
  const Sizes& shape = node.inputs[0].Shape();
  const int64_t rank = std::ssize(shape);
  const auto place = [&](int64_t at) {
    return shape.begin() + std::clamp<int64_t>(at < 0 ? at + rank : at, 0, rank);
  };
  const auto first = place(node.Int("start", 0));
  return Tensor::Of(Sizes(first, std::max(first, place(node.Int("end", rank)))), Device::Cpu());
}

Tensor Range(const GraphNode& node) {
  const auto [first, limit, step] = std::array{
      node.Required(0).As<double>(), node.Required(1).As<double>(), node.Required(2).As<double>()};
  const double count = std::max(std::ceil((limit - first) / step), 0.0);
  Require(count < INT32_MAX, "found a range of {} numbers", count);
  const Tensor indices = Tensor::Range(Bounded({static_cast<int64_t>(count)})[0], Device::Cpu());
  return (indices.To(DType::kFloat64) * step + first).To(node.inputs[0].Type());
}

Tensor Triangle(const GraphNode& node) {
  const Tensor x = node.Required(0);
  Bounded({x.Size(-2), x.Size(-1)});
  const Tensor diagonal = Tensor::Range(x.Size(-1), Device::Cpu()) -
                          Tensor::Range(x.Size(-2), Device::Cpu()).Unsqueeze(1);
  const double edge = node.Number("", 1, 0);
  return Where(node.Int("upper", 1) != 0 ? diagonal >= edge : diagonal <= edge, x,
               Tensor::Zeros({}, x.Type(), Device::Cpu()));
}

Tensor Choose(const GraphNode& node) {
  Bounded(BroadcastShapes(node.Required(0).Shape(),
                          BroadcastShapes(node.Required(1).Shape(), node.Required(2).Shape())));
  return Where(node.inputs[0], node.inputs[1], node.inputs[2]);
}

}  // namespace

bool WorksOnElements(const GraphNode& node) {
  static const std::set<std::string> others = {"Cast", "CastLike", "Clip", "IsNaN", "Mean",
                                               "Mod",  "Pow",      "Sum",  "Where"};
  return others.contains(node.Type()) || Binaries().contains(node.Type()) ||
         UnaryOf(node) != nullptr;
}

std::vector<Tensor> Evaluate(const GraphNode& node) {
  const std::string& type = node.Type();
  const Tensor x = node.Required(0);
  if (OnlyMoves(type)) return EvaluateMove(node);
  if (type == "Pow") {
    // Its one exponent may still have more axes than its base.
    return {Apply(UnaryOf(node), x).Expand(BroadcastShapes(x.Shape(), node.inputs[1].Shape()))};
  }
  if (const Unary function = UnaryOf(node)) return {Apply(function, x)};
  if (Binaries().contains(type)) {
    Require(node.inputs.size() == 2, "found {} inputs, expected two", node.inputs.size());
    return {Combine(Binaries().at(type), x, node.Required(1))};
  }
  if (type == "Mod") return {Remainder(node)};
  if (type == "Sum") return {SumOfInputs(node)};
  if (type == "Mean") return {SumOfInputs(node) / std::ssize(node.inputs)};
  if (type == "Shape") return {ShapeOf(node)};
  if (type == "Cast") return {x.To(OnnxType(node.Int("to", 0)))};
  if (type == "CastLike") return {x.To(node.Required(1).Type())};
  if (type == "IsNaN") return {Ne(x, x)};
  if (type == "Range") return {Range(node)};
  if (type == "Trilu") return {Triangle(node)};
  if (type == "Where") return {Choose(node)};
  if (const Tensor result = EvaluateIndexing(node); result.Defined()) return {result};
  std::vector<Tensor> results = EvaluateLayer(node);
  if (results.empty()) throw UnknownOperation();
  return results;
}

}  // namespace linnet
