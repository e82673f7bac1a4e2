// A dynamically quantised graph stores its weights as integers, and rounds the input of each
// product as it runs. Linnet's int8 has a rounding of its own, so the import takes the weights and
// leaves the graph's rounding out.
#include <algorithm>
#include <cmath>

#include "linnet/interop/onnx/import/composites.h"

namespace linnet {
namespace {

GraphValue AsFloats(const PlainSteps& steps, const GraphValue& x) {
  return steps("Cast", {x}, {{"to", int{onnx::TensorProto::FLOAT}}});
}

/// An input with one number, or one for each place along an axis of `x`, so that it broadcasts.
GraphValue AlongAxis(const PlainSteps& steps, size_t input, const GraphValue& x, int axis) {
  const Tensor numbers = steps.FixedInput(input).To(DType::kFloat32);
  if (numbers.NumElements() == 1) return PlainSteps::Constant(numbers.Reshape({}));
  Sizes shape(x.tensor.Rank(), 1);
  shape[CheckedAxes({axis}, shape.size())[0]] = x.tensor.Size(axis);
  return PlainSteps::Constant(numbers.Reshape(shape));
}

/// An input of integers, less its zero point if it has one.
GraphValue Centred(const PlainSteps& steps, size_t input, size_t zero_point, int axis) {
  GraphValue x = AsFloats(steps, steps.Input(input));
  if (!steps.Has(zero_point) || !steps.FixedInput(zero_point).Any().As<bool>()) return x;
  return steps("Sub", {x, AlongAxis(steps, zero_point, x, axis)});
}

GraphValue Dequantized(const PlainSteps& steps, size_t input, size_t scale, size_t zero_point,
                       int axis) {
  const GraphValue x = Centred(steps, input, zero_point, axis);
  return steps("Mul", {x, AlongAxis(steps, scale, x, axis)});
}

/// A product that undoes the scale and the zero point gives the same with any, so the translation
/// takes 1 and 0. The evaluation has the true ones, and so its check fails for any other use.
GraphValues DynamicQuantizeLinear(const PlainSteps& steps) {
  constexpr double kLevels = 255;
  const GraphValue& x = steps.Input(0);
  if (!x.IsConstant()) return {x, PlainSteps::Number(1), PlainSteps::Number(0)};
  const double least = std::min(-(-x.tensor).Max().As<double>(), 0.0);
  const double most = std::max(x.tensor.Max().As<double>(), 0.0);
  const double step = most > least ? (most - least) / kLevels : 1;
  const GraphValue scale = PlainSteps::Number(step);
  const GraphValue zero_point = PlainSteps::Number(std::round(-least / step));
  return {steps("Add", {steps("Div", {x, scale}), zero_point}), scale, zero_point};
}

GraphValues DequantizeLinear(const PlainSteps& steps) {
  Require(steps.node.Int("block_size", 0) == 0,
          "its weights are quantised in blocks; import the float file that it was made from");
  const bool has_one_scale = steps.FixedInput(1).NumElements() == 1;
  const int axis = has_one_scale ? 0 : steps.node.Axis(1, steps.Input(0).tensor.Rank());
  return {Dequantized(steps, 0, 1, 2, axis)};
}

GraphValues MatMulInteger(const PlainSteps& steps) {
  return {steps("MatMul", {Centred(steps, 0, 2, -2), Centred(steps, 1, 3, -1)})};
}

GraphValues ConvInteger(const PlainSteps& steps) {
  return steps.RunAs("Conv", {Centred(steps, 0, 2, 1), Centred(steps, 1, 3, 0)});
}

GraphValues DynamicQuantizeMatMul(const PlainSteps& steps) {
  const GraphValue weights = Dequantized(steps, 1, 2, 3, -1);
  return {steps.PlusOptional(steps("MatMul", {steps.Input(0), weights}), 4)};
}

GraphValues MatMulIntegerToFloat(const PlainSteps& steps) {
  const GraphValue product =
      steps("MatMul", {Centred(steps, 0, 4, -2), Dequantized(steps, 1, 3, 5, -1)});
  return {steps.PlusOptional(steps("Mul", {product, steps.Input(2)}), 6)};
}

/// Its weights are (directions, inputs, gates), with a scale for each direction or for each gate.
GraphValues DynamicQuantizeLstm(const PlainSteps& steps) {
  const auto weights = [&](size_t input, size_t scale) {
    const Tensor stored = steps.FixedInput(input).To(DType::kFloat32);
    const auto for_each_gate = [&](size_t numbers) {
      return steps.FixedInput(numbers).To(DType::kFloat32).Reshape({stored.Size(0), 1, -1});
    };
    const Tensor centred = stored - for_each_gate(scale + 1).Expand(stored.Shape());
    return PlainSteps::Constant(
        (centred * for_each_gate(scale).Expand(stored.Shape())).Transpose());
  };
  constexpr size_t kFirstScale = 8;
  GraphValues inputs = {steps.Input(0), weights(1, kFirstScale), weights(2, kFirstScale + 2)};
  while (inputs.size() < kFirstScale) inputs.push_back(steps.OptionalInput(inputs.size()));
  return steps.RunAs("LSTM", inputs);
}

}  // namespace

Composites QuantizedComposites() {
  return {{"ConvInteger", ConvInteger},
          {"DequantizeLinear", DequantizeLinear},
          {"DynamicQuantizeLinear", DynamicQuantizeLinear},
          {"MatMulInteger", MatMulInteger},
          {"com.microsoft.DynamicQuantizeLSTM", DynamicQuantizeLstm},
          {"com.microsoft.DynamicQuantizeMatMul", DynamicQuantizeMatMul},
          {"com.microsoft.MatMulIntegerToFloat", MatMulIntegerToFloat}};
}

bool CheckQuantization(const onnx::GraphProto& graph) {
  const Composites on_integers = QuantizedComposites();
  bool is_quantized = false;
  ForEachNode(graph, [&](const onnx::NodeProto& proto) {
    const GraphNode node{proto};
    const std::string& type = node.Type();
    // These also clip each value to a range that was measured beforehand.
    if (type == "QuantizeLinear" || type == "QGemm" || type.starts_with("QLinear")) {
      throw Error(
          "{}: the graph is statically quantised, with a fixed range for each value. Import the "
          "float file that it was made from; Linnet can store that in int8",
          node.Label());
    }
    if (on_integers.contains(node.QualifiedType())) is_quantized = true;
  });
  return is_quantized;
}

}  // namespace linnet
