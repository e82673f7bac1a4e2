// The operations that ONNX Runtime's optimiser makes of a product and its neighbours.
#include <algorithm>
#include <numeric>

#include "linnet/base/text.h"
#include "linnet/interop/onnx/import/composites.h"

namespace linnet {
namespace {

/// The function that the node's attribute `activation` names, with these numbers as its settings.
GraphValue Activated(const PlainSteps& steps, const GraphValue& x,
                     const std::vector<float>& numbers) {
  static const std::map<std::string, std::vector<std::string>> settings = {
      {"Clip", {"min", "max"}},
      {"Elu", {"alpha"}},
      {"HardSigmoid", {"alpha", "beta"}},
      {"LeakyRelu", {"alpha"}},
      {"Relu", {}},
      {"Sigmoid", {}},
      {"Tanh", {}}};
  const std::string name = steps.node.Text("activation", "");
  if (name.empty()) return x;
  if (!settings.contains(name))
    throw UnknownOperation("Linnet has no component for the activation " + Quoted(name));
  const std::vector<std::string>& names = settings.at(name);
  Require(numbers.size() == names.size(), "found {} numbers for its {}, expected {}",
          numbers.size(), name, names.size());
  PlainSteps::Attributes attributes;
  for (size_t index = 0; index < names.size(); ++index)
    attributes.emplace_back(names[index], numbers[index]);
  return steps(name, {x}, attributes);
}

GraphValues FusedConv(const PlainSteps& steps) {
  const GraphValue y =
      steps.RunAs("Conv", {steps.Input(0), steps.Input(1), steps.OptionalInput(2)})[0];
  std::vector<float> numbers;
  if (const auto* listed = steps.node.Attribute("activation_params"))
    numbers.assign(listed->floats().begin(), listed->floats().end());
  return {Activated(steps, steps.PlusOptional(y, 3), numbers)};
}

GraphValues FusedGemm(const PlainSteps& steps) {
  const GraphValue y =
      steps.RunAs("Gemm", {steps.Input(0), steps.Input(1), steps.OptionalInput(2)})[0];
  std::vector<float> numbers;
  for (const char* name : {"activation_alpha", "activation_beta"}) {
    if (steps.node.Attribute(name) != nullptr)
      numbers.push_back(static_cast<float>(steps.node.Float(name, 0)));
  }
  return {Activated(steps, y, numbers)};
}

GraphValues FusedMatMul(const PlainSteps& steps) {
  const auto operand = [&](size_t input, const std::string& letter) {
    Sizes order(steps.Input(input).tensor.Rank());
    std::iota(order.begin(), order.end(), 0);
    if (order.size() < 2) return steps.Input(input);
    // The first axis then holds the matrices' rows.
    if (steps.node.Int("transBatch" + letter, 0) != 0)
      std::rotate(order.begin(), order.begin() + 1, order.end() - 1);
    if (steps.node.Int("trans" + letter, 0) != 0) std::iter_swap(order.end() - 2, order.end() - 1);
    return std::ranges::is_sorted(order) ? steps.Input(input)
                                         : steps.Transposed(steps.Input(input), order);
  };
  const GraphValue product = steps("MatMul", {operand(0, "A"), operand(1, "B")});
  return {steps("Mul", {product, PlainSteps::Number(steps.node.Float("alpha", 1))})};
}

GraphValues BiasGelu(const PlainSteps& steps) {
  return {steps("Gelu", {steps.PlusOptional(steps.Input(0), 1)})};
}

GraphValues FastGelu(const PlainSteps& steps) {
  return {steps("Gelu", {steps.PlusOptional(steps.Input(0), 1)},
                {{"approximate", std::string("tanh")}})};
}

GraphValues QuickGelu(const PlainSteps& steps) {
  const auto alpha = static_cast<float>(steps.node.Float("alpha", 1.702));
  return {steps("Swish", {steps.Input(0)}, {{"alpha", alpha}})};
}

/// Its fourth result is the sum before the normalisation.
GraphValues SkipLayerNorm(const PlainSteps& steps) {
  const GraphValue sum = steps("Add", {steps.PlusOptional(steps.Input(0), 4), steps.Input(1)});
  const auto epsilon = static_cast<float>(steps.node.Float("epsilon", 1e-12));
  const GraphValue y = steps("LayerNormalization", {sum, steps.Input(2), steps.OptionalInput(3)},
                             {{"epsilon", epsilon}});
  return {y, {}, {}, sum};
}

}  // namespace

Composites FusedComposites() {
  return {{"com.microsoft.BiasGelu", BiasGelu},
          {"com.microsoft.FastGelu", FastGelu},
          {"com.microsoft.FusedConv", FusedConv},
          {"com.microsoft.FusedGemm", FusedGemm},
          {"com.microsoft.FusedMatMul", FusedMatMul},
          {"com.microsoft.Gelu", BiasGelu},
          {"com.microsoft.QuickGelu", QuickGelu},
          {"com.microsoft.SkipLayerNormalization", SkipLayerNorm}};
}

}  // namespace linnet
