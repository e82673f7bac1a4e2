#include "linnet/interop/onnx/import/graph-walker.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "linnet/base/text.h"
#include "linnet/interop/onnx/import/attributes.h"
#include "linnet/interop/onnx/import/composites.h"
#include "linnet/interop/onnx/import/evaluate.h"
#include "linnet/tensor/tensor-impl.h"

namespace linnet {
namespace {

constexpr int64_t kElementsForAnyFile = 1 << 26;
constexpr std::string_view kTooManyElements =
    "the graph's values are over the limit for a file of its size";

/// The visitor for a walk in which all values are constants.
constexpr auto kRefuseData = [](const GraphNode& /*node*/,
                                const GraphValues& /*inputs*/) -> GraphValues {
  throw Error("expected constants");
};

/// With those of the nodes in its branches.
void AddInputNames(const onnx::NodeProto& node, std::set<std::string>& names) {
  names.insert(node.input().begin(), node.input().end());
  for (const onnx::AttributeProto& attribute : node.attribute()) {
    for (const onnx::NodeProto& inner : attribute.g().node()) AddInputNames(inner, names);
    for (const onnx::ValueInfoProto& output : attribute.g().output()) names.insert(output.name());
  }
}

/// The nodes that lead to the `needed` values. What they need is added to those.
std::vector<const onnx::NodeProto*> NodesFor(const onnx::GraphProto& graph,
                                             std::set<std::string>& needed) {
  const auto is_needed = [&](const std::string& name) {
    return !name.empty() && needed.contains(name);
  };
  std::vector<const onnx::NodeProto*> nodes;
  for (auto node = graph.node().rbegin(); node != graph.node().rend(); ++node) {
    if (std::none_of(node->output().begin(), node->output().end(), is_needed)) continue;
    nodes.push_back(&*node);
    AddInputNames(*node, needed);
  }
  std::ranges::reverse(nodes);
  return nodes;
}

/// For each of the nodes, the values that they give and that nothing needs after it.
std::vector<std::vector<std::string>> LastUses(const std::vector<const onnx::NodeProto*>& nodes,
                                               const std::vector<std::string>& outputs) {
  std::map<std::string, size_t> last_use;
  for (size_t index = 0; index < nodes.size(); ++index) {
    std::set<std::string> read;
    AddInputNames(*nodes[index], read);
    for (const std::string& name : read) {
      if (last_use.contains(name)) last_use[name] = index;
    }
    for (const std::string& name : nodes[index]->output()) last_use[name] = index;
  }
  for (const std::string& name : outputs) last_use.erase(name);
  std::vector<std::vector<std::string>> uses(nodes.size());
  for (const auto& [name, index] : last_use) uses[index].push_back(name);
  return uses;
}

int64_t ElementsIn(const GraphValue& value) {
  return value.tensor.Defined() ? value.tensor.NumElements() : 0;
}

GraphValues Constants(const GraphNode& node, const GraphValues& inputs,
                      const std::vector<Tensor>& tensors) {
  std::vector<LengthUse> uses;
  for (const GraphValue& input : inputs) uses.push_back(input.length);
  GraphValues results;
  for (const Tensor& tensor : tensors)
    results.push_back(
        {.tensor = tensor, .length = FollowLength(node, uses, tensor, results.size())});
  return results;
}

}  // namespace

GraphWalker::GraphWalker(const onnx::ModelProto& model, std::filesystem::path folder,
                         bool drop_peak_floor)
    : graph_(model.graph()), folder_(std::move(folder)), drop_peak_floor_(drop_peak_floor) {
  for (const auto& set : model.opset_import()) {
    if (IsStandardDomain(set.domain())) opset_ = set.version();
  }
  AddInitializers(graph_, initializers_);
  for (const auto& [name, value] : initializers_) weights_ += value.tensor.NumElements();
  weights_ += static_cast<int64_t>(model.ByteSizeLong() / sizeof(float));  // For Constant nodes.
}

void GraphWalker::AddInitializers(const onnx::GraphProto& graph, Named& values) const {
  for (const onnx::TensorProto& proto : graph.initializer()) {
    values[proto.name()] = {.tensor = WithContext(Quoted(proto.name()),
                                                  [&] { return ReadOnnxTensor(proto, folder_); })};
  }
}

const GraphValue& GraphWalker::Find(const std::string& name) const {
  Require(values_.contains(name), "nothing before it gives {}", Quoted(name));
  return values_.at(name);
}

GraphValues GraphWalker::Walk(const Named& inputs, const std::vector<std::string>& outputs,
                              Visitor visitor) {
  values_ = inputs;
  values_.insert(initializers_.begin(), initializers_.end());
  given_ = 0;
  Require(std::ranges::count(outputs, "") == 0, "an output of the graph has no name");
  return WalkGraph(graph_, outputs, visitor);
}

GraphValues GraphWalker::Evaluate(const Named& inputs, const std::vector<std::string>& outputs) {
  return Walk(inputs, outputs, kRefuseData);
}

GraphValues GraphWalker::WalkGraph(const onnx::GraphProto& graph,
                                   const std::vector<std::string>& outputs, Visitor visitor) {
  std::set<std::string> needed(outputs.begin(), outputs.end());
  const std::vector<const onnx::NodeProto*> nodes = NodesFor(graph, needed);
  const std::vector<std::vector<std::string>> last_uses = LastUses(nodes, outputs);
  int64_t held = 0;
  for (size_t index = 0; index < nodes.size(); ++index) {
    const GraphNode node{*nodes[index], opset_};
    WithContext(node.Label(), [&] {
      const GraphValues results = RunNode(node, needed, visitor);
      const int count = std::min(node.proto.output_size(), static_cast<int>(results.size()));
      for (int output = 0; output < count; ++output) {
        values_[node.proto.output(output)] = results[output];
        Charge(ElementsIn(results[output]));
        held += ElementsIn(results[output]);
      }
      RequireRoomFor(held);
    });
    for (const std::string& name : last_uses[index]) {
      if (const auto spent = values_.extract(name)) held -= ElementsIn(spent.mapped());
    }
  }
  GraphValues results;
  for (const std::string& name : outputs)
    results.push_back(name.empty() ? GraphValue() : Find(name));
  return results;
}

GraphValues GraphWalker::RunNode(GraphNode node, const std::set<std::string>& needed,
                                 Visitor visitor) {
  GraphValues inputs;
  for (const std::string& name : node.proto.input()) {
    inputs.push_back(name.empty() ? GraphValue() : Find(name));
    node.inputs.push_back(inputs.back().tensor);
  }
  if (!IsStandardDomain(node.proto.domain()) && FindComposite(node) == nullptr) {
    throw UnknownOperation("Linnet has no component for this operation of " +
                           Quoted(node.proto.domain()));
  }
  RequireKnownAttributes(node);
  if (inputs.size() > 1) {
    node.inputs[1] = AlignedOperand(node);
    inputs[1].tensor = node.inputs[1];
  }
  return node.Type() == "If" ? TakeBranch(node, inputs, needed, visitor)
                             : Visit(node, inputs, visitor);
}

GraphValues GraphWalker::Visit(const GraphNode& node, const GraphValues& inputs, Visitor visitor) {
  if (const Composite composite = FindComposite(node)) {
    const auto run_step = [&](const GraphNode& step, const GraphValues& arguments) {
      GraphValues results = Visit(step, arguments, visitor);
      Charge(ElementsIn(results[0]));
      return results;
    };
    return composite(PlainSteps(node, inputs, run_step));
  }
  const std::string& type = node.Type();
  if (type == "ReduceMax" && drop_peak_floor_ &&
      std::ssize(node.ReducedAxes()) == node.Required(0).Rank()) {
    const Sizes shape(node.Int("keepdims", 1) != 0 ? node.inputs[0].Rank() : 0, 1);
    return {{.tensor = Tensor::Full(shape, -HUGE_VAL, DType::kFloat32, Device::Cpu())}};
  }
  if (type == "Scan") return RunScan(node, inputs);
  if (!std::ranges::all_of(inputs, &GraphValue::IsConstant)) return visitor(node, inputs);
  const bool is_constant = type == "Constant" || type == "ConstantOfShape";
  return Constants(node, inputs,
                   is_constant ? std::vector{Constant(node)} : linnet::Evaluate(node));
}

GraphValues GraphWalker::TakeBranch(const GraphNode& node, const GraphValues& inputs,
                                    const std::set<std::string>& needed, Visitor visitor) {
  const Tensor condition = node.Required(0);
  Require(inputs[0].IsConstant() && !inputs[0].length.Varies(),
          "its branch depends on the data or their length, and a model has no branches");
  const auto* branch = node.Attribute(condition.As<bool>() ? "then_branch" : "else_branch");
  Require(branch != nullptr, "a branch is missing");
  AddInitializers(branch->g(), values_);
  Require(branch->g().output_size() == node.proto.output_size(),
          "found {} outputs in its branch, expected {}", branch->g().output_size(),
          node.proto.output_size());
  std::vector<std::string> outputs(node.proto.output_size());
  for (int index = 0; index < node.proto.output_size(); ++index) {
    if (needed.contains(node.proto.output(index)))
      outputs[index] = branch->g().output(index).name();
  }
  return WalkGraph(branch->g(), outputs, visitor);
}

GraphValues GraphWalker::RunScan(const GraphNode& node, const GraphValues& inputs) {
  // A step takes time even if its values are tiny.
  constexpr int64_t kChargeForEachNode = 64;
  Require(std::ranges::all_of(inputs, &GraphValue::IsConstant),
          "Linnet has no component for a loop over the frames");
  Require(node.Attribute("body") != nullptr, "its body is missing");
  const onnx::GraphProto& body = node.Attribute("body")->g();
  Require(body.input_size() == std::ssize(inputs), "found {} inputs in its body, expected {}",
          body.input_size(), inputs.size());
  std::vector<std::string> outputs;
  for (const onnx::ValueInfoProto& output : body.output()) outputs.push_back(output.name());
  AddInitializers(body, values_);

  const auto step = [&](const std::vector<Tensor>& arguments) {
    Charge(kChargeForEachNode * (body.node_size() + body.input_size() + body.output_size()));
    for (int index = 0; index < body.input_size(); ++index)
      values_[body.input(index).name()] = {.tensor = arguments[index]};
    std::vector<Tensor> results;
    for (const GraphValue& result : WalkGraph(body, outputs, kRefuseData)) {
      Require(result.IsConstant() && !result.length.Varies(),
              "Linnet has no component for a loop over the frames");
      Charge(result.tensor.NumElements());
      results.push_back(result.tensor);
    }
    return results;
  };
  return Constants(node, inputs, EvaluateScan(node, step));
}

void GraphWalker::Charge(int64_t elements) {
  constexpr int64_t kGivenForEachWeight = 1024;
  given_ += elements;
  if (given_ > kElementsForAnyFile + kGivenForEachWeight * weights_)
    throw ExampleTooLarge("{}", kTooManyElements);
}

void GraphWalker::RequireRoomFor(int64_t held) const {
  constexpr int64_t kHeldForEachWeight = 8;
  if (held > kElementsForAnyFile + 2 * ValueLimit::Current() + kHeldForEachWeight * weights_)
    throw ExampleTooLarge("{}", kTooManyElements);
}

Tensor GraphWalker::Constant(const GraphNode& node) const {
  const auto* value = node.Attribute("value");
  if (node.Type() == "ConstantOfShape") {
    const Tensor fill =
        value != nullptr ? ReadOnnxTensor(value->t(), folder_) : Tensor::Of(0.0F, Device::Cpu());
    return fill.View({}).Expand(Bounded(node.Required(0).ToVector<int64_t>()));
  }
  if (value != nullptr) return ReadOnnxTensor(value->t(), folder_);
  if (node.Attribute("value_ints") != nullptr)
    return Tensor::Of(node.Ints("value_ints"), Device::Cpu());
  if (const auto* floats = node.Attribute("value_floats"))
    return Tensor::Of(std::vector(floats->floats().begin(), floats->floats().end()), Device::Cpu());
  if (node.Attribute("value_int") != nullptr)
    return Tensor::Of(node.Int("value_int", 0), Device::Cpu());
  Require(node.Attribute("value_float") != nullptr, "expected a tensor or a number");
  return Tensor::Of(static_cast<float>(node.Float("value_float", 0)), Device::Cpu());
}

}  // namespace linnet
