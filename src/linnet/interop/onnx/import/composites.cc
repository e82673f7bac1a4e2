#include "linnet/interop/onnx/import/composites.h"

#include <cmath>
#include <numbers>

#include "linnet/tensor/tensor-impl.h"

namespace linnet {
namespace {

GraphValues SizeSteps(const PlainSteps& steps) {
  return {steps("ReduceProd", {steps("Shape", {steps.Input(0)})}, {{"keepdims", 0}})};
}

GraphValues ReduceMinSteps(const PlainSteps& steps) {
  const GraphValue negated = steps("Neg", {steps.Input(0)});
  return {steps("Neg", steps.RunAs("ReduceMax", {negated, steps.OptionalInput(1)}))};
}

/// (2 * bins, 1, samples): the window times each bin's cosine, and times its negated sine.
Tensor FourierFilters(const std::vector<double>& window, int64_t bins) {
  const int64_t size = std::ssize(window);
  const Sizes shape = Bounded({2 * bins, 1, size});
  std::vector<double> filters(CountElements(shape));
  for (int64_t bin = 0; bin < bins; ++bin) {
    for (int64_t tap = 0; tap < size; ++tap) {
      const double turns = static_cast<double>(bin * tap % size) / static_cast<double>(size);
      filters[2 * bin * size + tap] = window[tap] * std::cos(2 * std::numbers::pi * turns);
      filters[(2 * bin + 1) * size + tap] = -window[tap] * std::sin(2 * std::numbers::pi * turns);
    }
  }
  return Tensor::Of(filters, Device::Cpu()).View(shape);
}

/// An STFT node's window, which is all ones if it gives only a length.
std::vector<double> StftWindow(const PlainSteps& steps) {
  constexpr size_t kWindow = 2;
  constexpr size_t kFrameLength = 3;
  const int64_t size = steps.Has(kFrameLength) ? steps.FixedInput(kFrameLength).As<int64_t>()
                                               : steps.FixedInput(kWindow).NumElements();
  RequireDim("a frame's length", size);
  std::vector<double> window(size, 1);
  if (steps.Has(kWindow)) window = steps.FixedInput(kWindow).ToVector<double>();
  Require(std::ssize(window) == size, "found a window of {} samples, expected {} as in a frame",
          window.size(), size);
  return window;
}

/// As a convolution, which is the form that spectrum-finder.h knows.
GraphValues StftSteps(const PlainSteps& steps) {
  const GraphValue& signal = steps.Input(0);
  const Sizes& shape = signal.tensor.Shape();
  Require(shape.size() == 2 || (shape.size() == 3 && shape[2] == 1),
          "found a signal of shape {}, expected real samples", Show(shape));
  const std::vector<double> window = StftWindow(steps);
  const int64_t size = std::ssize(window);
  const int64_t bins = steps.node.Int("onesided", 1) != 0 ? size / 2 + 1 : size;
  const DType type = signal.IsConstant() ? signal.tensor.Type() : DType::kFloat32;

  const GraphValue samples = steps("Reshape", {signal, PlainSteps::Ints({0, 1, -1})});
  const GraphValue parts = steps.FixedConvolution(samples, FourierFilters(window, bins).To(type),
                                                  steps.FixedInput(1).As<int64_t>());
  return {
      steps("Reshape", {steps.Transposed(parts, {0, 2, 1}), PlainSteps::Ints({0, 0, bins, 2})})};
}

Composites AllComposites() {
  Composites all = {{"ReduceMin", ReduceMinSteps}, {"STFT", StftSteps}, {"Size", SizeSteps}};
  all.merge(AttentionComposites());
  all.merge(FusedComposites());
  all.merge(QuantizedComposites());
  return all;
}

}  // namespace

const GraphValue& PlainSteps::Input(size_t input) const {
  node.Required(input);
  return inputs_[input];
}

Tensor PlainSteps::FixedInput(size_t input) const {
  const GraphValue& value = Input(input);
  Require(value.IsConstant() && !value.length.Varies(), "expected a constant as its input {}",
          input + 1);
  return value.tensor;
}

GraphValue PlainSteps::Number(double value) {
  return Constant(Tensor::Full({}, value, DType::kFloat32, Device::Cpu()));
}

onnx::NodeProto PlainSteps::NewNode(const std::string& type, const Attributes& attributes) const {
  GraphWriter writer("");
  writer(type, {}, attributes);
  onnx::NodeProto proto = writer.graph.node(0);
  // So that a message names a node that the user can find.
  proto.set_name(node.proto.name());
  proto.set_output(0, node.proto.output(0));
  return proto;
}

GraphValues PlainSteps::Run(const onnx::NodeProto& proto, const GraphValues& inputs,
                            bool has_fixed_weights) const {
  constexpr int64_t kOpsetOfSteps = 20;
  GraphNode step{proto, kOpsetOfSteps, {}, has_fixed_weights};
  for (const GraphValue& input : inputs) step.inputs.push_back(input.tensor);
  return run_(step, inputs);
}

GraphValue PlainSteps::operator()(const std::string& type, const GraphValues& inputs,
                                  const Attributes& attributes) const {
  return Run(NewNode(type, attributes), inputs)[0];
}

GraphValues PlainSteps::RunAs(const std::string& type, const GraphValues& inputs) const {
  onnx::NodeProto proto = node.proto;
  proto.clear_domain();
  proto.set_op_type(type);
  return Run(proto, inputs);
}

GraphValue PlainSteps::FixedConvolution(const GraphValue& x, const Tensor& filters,
                                        int64_t stride) const {
  return Run(NewNode("Conv", {{"strides", Sizes{stride}}}), {x, Constant(filters)},
             /*has_fixed_weights=*/true)[0];
}

GraphValue PlainSteps::Transposed(const GraphValue& x, const Sizes& order) const {
  return (*this)("Transpose", {x}, {{"perm", order}});
}

GraphValue PlainSteps::PlusOptional(const GraphValue& x, size_t input) const {
  return Has(input) ? (*this)("Add", {x, Input(input)}) : x;
}

Composite FindComposite(const GraphNode& node) {
  static const Composites all = AllComposites();
  const auto found = all.find(node.QualifiedType());
  return found != all.end() ? found->second : nullptr;
}

}  // namespace linnet
