// Nodes that work element by element.
#include <algorithm>
#include <cmath>

#include "linnet/base/text.h"
#include "linnet/interop/onnx/import/evaluate.h"
#include "linnet/interop/onnx/import/translator.h"
#include "linnet/tensor/functions.h"
#include "linnet/tensor/tensor-impl.h"

namespace linnet {
namespace {

/// The operands of one element of a row.
struct Operands {
  Sources sources;
  std::vector<int64_t> constants;  // The bits of doubles, which have an order even with NaN.

  auto operator<=>(const Operands&) const = default;
};

/// Its value for each element of a row.
std::vector<double> RowOfConstant(const Tensor& constant, const Sizes& shape, int time_axis) {
  const Tensor all = constant.Expand(shape);
  if (time_axis == kNoAxis) return all.ToVector<double>();
  const Tensor row = all.Narrow(time_axis, 0, 1);
  Require(Eq(all, row).All().As<bool>(),
          "found a constant of shape {}, expected one that is the same for every frame",
          Show(constant.Shape()));
  return row.ToVector<double>();
}

}  // namespace

GraphValue Translator::MapColumns(const GraphValues& data, const std::vector<Tensor>& constants,
                                  const ColumnFunction& function) {
  Sizes shape;
  for (const GraphValue& value : data) shape = BroadcastShapes(shape, value.tensor.Shape());
  for (const Tensor& constant : constants) shape = BroadcastShapes(shape, constant.Shape());
  const auto rank = static_cast<int>(Bounded(shape).size());

  // With the operands along a last axis, so that they must have their frames in one order.
  GraphValue stacked = data.front();
  std::vector<Tensor> expanded;
  for (const GraphValue& value : data) {
    expanded.push_back(value.tensor.Expand(shape));
    if (stacked.moved_by.empty()) stacked.moved_by = value.moved_by;
  }
  stacked.tensor = Stack(expanded, rank);
  const int time_axis = TimeAxisOf(draft_, stacked.tensor, {rank});
  const Frames frames = FramesOf(stacked, time_axis, {rank});

  std::vector<Operands> elements(frames.AllSources().size() / data.size());
  for (size_t index = 0; const Source& source : frames.AllSources())
    elements[index++ / data.size()].sources.push_back(source);
  for (const Tensor& constant : constants) {
    for (size_t index = 0; const double value : RowOfConstant(constant, shape, time_axis))
      elements[index++].constants.push_back(std::bit_cast<int64_t>(value));
  }

  // Each distinct element becomes a column. Sorting usually restores the order in which a layer
  // gives them, so that no <Copy> is needed.
  std::map<Operands, int> column_of;
  for (const Operands& element : elements) column_of.try_emplace(element);
  std::vector<Sources> sources(data.size());
  std::vector<std::vector<double>> numbers(constants.size());
  for (int count = 0; auto& [element, column] : column_of) {
    column = count++;
    for (size_t k = 0; k < sources.size(); ++k) sources[k].push_back(element.sources[k]);
    for (size_t k = 0; k < numbers.size(); ++k)
      numbers[k].push_back(std::bit_cast<double>(element.constants[k]));
  }
  std::vector<int> layers;
  for (const Sources& operand : sources) {
    // With one layer for both operands, x * x shows as a square.
    const bool repeats_first = !layers.empty() && operand == sources[0];
    layers.push_back(repeats_first ? layers[0] : frames.Gather(operand));
  }
  std::vector<Tensor> values;
  for (const std::vector<double>& row : numbers) values.push_back(Tensor::Of(row, Device::Cpu()));

  std::vector<int> columns;
  for (const Operands& element : elements)
    columns.insert(columns.end(), data.size(), column_of[element]);
  GraphValue result = frames.Place(function(layers, values), columns);
  result.tensor = result.tensor.Select(rank, 0);
  return result;
}

GraphValue Translator::Map(const GraphValue& x, const std::function<int(int)>& function) {
  return MapColumns(
      {x}, {}, [&](const auto& layers, const auto& /*constants*/) { return function(layers[0]); });
}

GraphValue Translator::ScaleAndShift(const GraphValue& x, const Argument& scale,
                                     const Argument& shift) {
  return MapColumns({x}, {scale.tensor, shift.tensor},
                    [&](const auto& layers, const auto& constants) {
                      return draft_.ScaleAndShift(layers[0], constants[0], constants[1]);
                    });
}

GraphValue Translator::Power(const GraphValue& x, double exponent) {
  return Map(x, [&](int layer) { return draft_.Power(layer, exponent); });
}

GraphValue Translator::Clip(const GraphValue& x, double low, double high) {
  constexpr double kLargest = std::numeric_limits<float>::max();
  NnetBuilder::Options limits;
  if (low > -kLargest) limits["<Min>"] = static_cast<float>(std::min(low, kLargest));
  if (high < kLargest) limits["<Max>"] = static_cast<float>(std::max(high, -kLargest));
  if (limits.empty()) return x;
  return Map(x, [&](int layer) { return draft_.Function("<Clip>", layer, limits); });
}

/// Swish is SiLU(alpha x) / alpha, and Celu is alpha ELU(x / alpha).
GraphValue Translator::WithScaledInput(const GraphNode& node, const GraphValue& x) {
  const double alpha = node.Float("alpha", 1);
  Require(alpha > 0, "found an alpha of {}, expected a positive one", alpha);
  const bool is_swish = node.Type() == "Swish";
  const double scale = is_swish ? alpha : 1 / alpha;
  const GraphValue y = Map(ScaleAndShift(x, scale, 0), [&](int layer) {
    return is_swish ? draft_.Function("<Silu>", layer)
                    : draft_.Function("<Elu>", layer, {{"<Alpha>", 1.0F}});
  });
  return ScaleAndShift(y, 1 / scale, 0);
}

std::optional<GraphValue> Translator::TryFunction(const GraphNode& node, const GraphValue& x) {
  static const std::map<std::string, std::string_view> plain = {{"Sigmoid", "<Sigmoid>"},
                                                                {"Tanh", "<Tanh>"},
                                                                {"Relu", "<RectifiedLinear>"},
                                                                {"HardSwish", "<HardSwish>"},
                                                                {"Log", "<Log>"},
                                                                {"Erf", DraftLayer::kErf},
                                                                {"Exp", "<Exp>"}};
  const auto function = [&](std::string_view marker, const NnetBuilder::Options& options = {}) {
    return Map(x, [&](int layer) { return draft_.Function(marker, layer, options); });
  };
  const auto alpha = [&](double absent) { return static_cast<float>(node.Float("alpha", absent)); };
  const std::string& type = node.Type();
  if (plain.contains(type)) return function(plain.at(type));
  if (type == "Gelu")
    return function("<Gelu>", {{"<Approximation>", node.Text("approximate", "none")}});
  if (type == "Elu") return function("<Elu>", {{"<Alpha>", alpha(1)}});
  if (type == "Selu")
    return ScaleAndShift(function("<Elu>", {{"<Alpha>", alpha(kSeluAlpha)}}),
                         node.Float("gamma", kSeluGamma), 0);
  if (type == "Swish" || type == "Celu") return WithScaledInput(node, x);
  if (type == "LeakyRelu") return function("<LeakyRelu>", {{"<Slope>", alpha(0.01)}});
  if (type == "Abs") return function("<LeakyRelu>", {{"<Slope>", -1.0F}});
  if (type == "HardSigmoid")
    return Clip(ScaleAndShift(x, alpha(0.2), node.Float("beta", 0.5)), 0, 1);
  if (type == "Clip")
    return Clip(x, node.Number("min", 1, -HUGE_VAL), node.Number("max", 2, HUGE_VAL));
  if (type == "Neg") return ScaleAndShift(x, -1, 0);
  if (type == "Sqrt") return Power(x, 0.5);
  if (type == "Reciprocal") return Power(x, -1);
  if (type != "Pow") return std::nullopt;
  GraphValue y = Power(x, node.Required(1).As<double>());
  y.tensor = y.tensor.Expand(BroadcastShapes(y.tensor.Shape(), node.inputs[1].Shape()));
  return y;
}

GraphValue Translator::Join(const std::string& type, const GraphValue& a, GraphValue b) {
  const bool adds = type == "Add" || type == "Sub";
  Require(adds || type == "Mul" || type == "Div", "Linnet has it only with a constant");
  if (type == "Sub") b = ScaleAndShift(b, -1, 0);
  if (type == "Div") b = Power(b, -1);
  return MapColumns({a, b}, {}, [&](const auto& layers, const auto& /*constants*/) {
    return adds ? draft_.Sum(layers[0], layers[1]) : draft_.Product(layers[0], layers[1]);
  });
}

GraphValue Translator::SumOfAll(const GraphNode& node, const GraphValues& inputs) {
  const auto first = std::ranges::find_if_not(inputs, &GraphValue::IsConstant);
  GraphValue sum = *first;
  for (auto input = inputs.begin(); input != inputs.end(); ++input) {
    if (input == first) continue;
    sum = input->IsConstant() ? ScaleAndShift(sum, 1, input->tensor) : Join("Add", sum, *input);
  }
  if (node.Type() == "Sum") return sum;
  return ScaleAndShift(sum, 1 / static_cast<double>(inputs.size()), 0);
}

GraphValue Translator::Arithmetic(const GraphNode& node, const GraphValues& inputs) {
  Require(inputs.size() == 2, "found {} inputs, expected two", inputs.size());
  const std::string& type = node.Type();
  if (!inputs[0].IsConstant() && !inputs[1].IsConstant()) return Join(type, inputs[0], inputs[1]);
  const bool data_first = !inputs[0].IsConstant();
  const GraphValue& x = inputs[data_first ? 0 : 1];
  const Tensor constant = node.Required(data_first ? 1 : 0).To(DType::kFloat64);
  if (type == "Add") return ScaleAndShift(x, 1, constant);
  if (type == "Sub")
    return data_first ? ScaleAndShift(x, 1, -constant) : ScaleAndShift(x, -1, constant);
  if (type == "Mul") return ScaleAndShift(x, constant, 0);
  if (type == "Div")
    return data_first ? ScaleAndShift(x, 1 / constant, 0)
                      : ScaleAndShift(Power(x, -1), constant, 0);
  if (type == "PRelu") {
    Require(data_first, "expected the frames as its first input");
    return MapColumns({x}, {constant}, [&](const auto& layers, const auto& slopes) {
      return draft_.Add({.marker = "<ParametricRelu>",
                         .inputs = layers,
                         .options = {{"<AlphaLearnRateCoef>", 0.0F}},
                         .values = {{"alpha", slopes[0] * 0 + 1}, {"beta", slopes[0]}}});
    });
  }
  Require(constant.NumElements() == 1, "expected one limit for all its values");
  const auto limit = constant.As<double>();
  GraphValue result = type == "Max" ? Clip(x, limit, HUGE_VAL) : Clip(x, -HUGE_VAL, limit);
  result.tensor = result.tensor.Expand(BroadcastShapes(result.tensor.Shape(), constant.Shape()));
  return result;
}

}  // namespace linnet
