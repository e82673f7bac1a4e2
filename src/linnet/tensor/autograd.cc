#include "linnet/tensor/autograd.h"

#include <algorithm>
#include <ranges>
#include <unordered_map>
#include <unordered_set>

namespace linnet {
namespace {

thread_local bool recording = true;

using Key = const TensorImpl*;

Key KeyOf(const Tensor& tensor) { return &TensorImpl::Of(tensor); }

Node::Stamp StampOf(const Tensor& tensor) {
  const auto& storage = TensorImpl::Of(tensor).storage;
  return {storage, storage ? storage->version : 0};
}

void RequireUnchanged(const Node& node, const Tensor& output) {
  for (size_t index = 0; index < node.stamps.size(); ++index) {
    const Node::Stamp now = StampOf(index < node.inputs.size() ? node.inputs[index] : output);
    Require(now.storage == node.stamps[index].storage &&
                (node.rule == Rule::kLinear || now.version == node.stamps[index].version),
            "a tensor that the gradient of {} needs was changed in place after the forward pass",
            node.name);
  }
}

const Parameter& ParameterOf(const Tensor& tensor) {
  const auto& slot = DenseData(tensor).storage->slot;
  if (!slot) throw Error("expected a model's parameter");
  return *slot->parameter;
}

/// Undoes broadcasting and conversion.
Tensor FitTo(Tensor grad, const Tensor& input) {
  while (grad.Rank() > input.Rank()) grad = grad.Sum(0);
  for (int axis = 0; axis < input.Rank(); ++axis) {
    if (input.Size(axis) != grad.Size(axis)) grad = grad.Sum(axis, /*keep=*/true);
  }
  return grad.To(input.Type()).To(input.GetDevice());
}

/// Inputs come before what is made of them. A loop, because a record may be very deep.
std::vector<Tensor> InOrderOfMaking(const Tensor& output) {
  std::vector<Tensor> order;
  std::unordered_set<Key> seen = {KeyOf(output)};
  std::vector<std::pair<Tensor, size_t>> path = {{output, 0}};
  while (!path.empty()) {
    const Node* node = KeyOf(path.back().first)->node.get();
    if (node == nullptr || path.back().second == node->inputs.size()) {
      order.push_back(path.back().first);
      path.pop_back();
    } else if (const Tensor& input = node->inputs[path.back().second++];
               input.RequiresGrad() && seen.insert(KeyOf(input)).second) {
      path.emplace_back(input, 0);
    }
  }
  return order;
}

Tensor CheckedSeed(const Tensor& output, const Tensor& seed) {
  Require(output.RequiresGrad(),
          "the output does not require a gradient: no tensor that it was made from does");
  if (!seed.Defined()) {
    Require(output.NumElements() == 1,
            "found an output of shape {}, expected one element or a seed", Show(output.Shape()));
    return Tensor::Ones(output.Shape(), output.Type(), output.GetDevice());
  }
  Require(seed.Shape() == output.Shape(), "found a seed of shape {}, expected {}",
          Show(seed.Shape()), Show(output.Shape()));
  return FitTo(seed, output);
}

/// Returns the gradient at each target that the output depends on.
std::unordered_map<Key, Tensor> Propagate(const std::vector<Tensor>& order, const Tensor& seed,
                                          const std::unordered_set<Key>& targets) {
  std::unordered_set<Key> leading = targets;
  const auto leads = [&](const Tensor& tensor) { return leading.contains(KeyOf(tensor)); };
  for (const Tensor& tensor : order) {
    const Node* node = KeyOf(tensor)->node.get();
    if (node != nullptr && std::ranges::any_of(node->inputs, leads)) leading.insert(KeyOf(tensor));
  }
  std::unordered_map<Key, Tensor> grads = {{KeyOf(order.back()), CheckedSeed(order.back(), seed)}};
  for (const Tensor& tensor : std::views::reverse(order)) {
    const Node* node = KeyOf(tensor)->node.get();
    if (node == nullptr || std::ranges::none_of(node->inputs, leads)) continue;
    Require(node->rule != Rule::kFused || !recording,
            "second-order gradients through {} are not available", node->name);
    RequireUnchanged(*node, tensor);
    BackwardCall call{grads.at(KeyOf(tensor)), node->inputs, tensor};
    for (const Tensor& input : node->inputs) call.wanted.push_back(leads(input));
    const InputGrads results = node->backward(call);
    for (size_t index = 0; index < results.size(); ++index) {
      if (!call.wanted[index]) continue;
      const Tensor grad = FitTo(results[index], node->inputs[index]);
      Tensor& total = grads[KeyOf(node->inputs[index])];
      total = total.Defined() ? total + grad : grad;
    }
    if (!targets.contains(KeyOf(tensor))) grads.erase(KeyOf(tensor));
  }
  return grads;
}

}  // namespace

Node::~Node() {
  // Freed one by one, because recursion down a long record would overflow the stack.
  while (!inputs.empty()) {
    const Tensor input = std::move(inputs.back());
    inputs.pop_back();
    if (!TensorImpl::IsOnlyHandle(input) || !KeyOf(input)->node) continue;
    std::ranges::move(std::exchange(KeyOf(input)->node->inputs, {}), std::back_inserter(inputs));
  }
}

NoGrad::NoGrad() : was_recording_(std::exchange(recording, false)) {}
NoGrad::~NoGrad() { recording = was_recording_; }

bool IsRecording() { return recording; }

bool WouldRecord(const std::vector<Tensor>& inputs) {
  return recording && std::ranges::any_of(inputs, &Tensor::RequiresGrad);
}

Tensor Record(std::string_view name, Rule rule, std::vector<Tensor> inputs, Tensor output,
              std::function<InputGrads(const BackwardCall&)> backward) {
  if (!WouldRecord(inputs) || !IsFloating(output.Type())) return output;
  TensorImpl& impl = TensorImpl::Of(output);
  impl.requires_grad = true;
  impl.node = std::make_shared<Node>();
  impl.node->name = name;
  impl.node->rule = rule;
  impl.node->backward = std::move(backward);
  for (const Tensor& input : inputs) impl.node->stamps.push_back(StampOf(input));
  impl.node->stamps.push_back(StampOf(output));
  impl.node->inputs = std::move(inputs);
  return output;
}

Gradients GradientsFor(const BackwardCall& call, size_t first) {
  std::vector<const Parameter*> parameters;
  for (size_t index = first; index < call.in.size(); ++index) {
    if (call.wanted[index]) parameters.push_back(&ParameterOf(call.in[index]));
  }
  return Gradients(parameters);
}

InputGrads WithParameterGrads(const BackwardCall& call, InputGrads grads, Gradients& gradients) {
  while (grads.size() < call.in.size()) {
    const Tensor& input = call.in[grads.size()];
    const auto gradient = gradients.Of(ParameterOf(input));
    grads.push_back(gradient ? TensorFrom(*gradient, input.Shape()) : Tensor());
  }
  return grads;
}

bool Tensor::RequiresGrad() const { return TensorImpl::Of(*this).requires_grad; }

Tensor Tensor::SetRequiresGrad(bool required) const {
  TensorImpl& self = TensorImpl::Of(*this);
  Require(!self.node,
          "a recorded operation made this tensor; Detach gives one whose setting can change");
  Require(!required || IsFloating(DenseData(*this).type),
          "found {}, but only floating-point tensors have gradients", NameOf(Type()));
  self.requires_grad = required;
  return *this;
}

Tensor Tensor::Detach() const { return TensorImpl::Wrap(TensorImpl::Of(*this)); }

Tensor Tensor::Grad() const {
  Require(RequiresGrad(), "this tensor does not require a gradient; SetRequiresGrad asks for one");
  Require(!impl_->node,
          "Backward keeps no gradient at the result of an operation; the function Grad gives it");
  return impl_->grad;
}

void Tensor::ClearGrad() const { TensorImpl::Of(*this).grad = {}; }

void Tensor::Backward(const Tensor& seed) const {
  const NoGrad no_grad;
  const std::vector<Tensor> order = InOrderOfMaking(*this);
  std::unordered_set<Key> leaves;
  for (const Tensor& tensor : order) {
    if (!KeyOf(tensor)->node) leaves.insert(KeyOf(tensor));
  }
  const auto grads = Propagate(order, seed, leaves);
  for (const Tensor& tensor : order) {
    if (!leaves.contains(KeyOf(tensor))) continue;
    Tensor& total = tensor.impl_->grad;
    total = total.Defined() ? total + grads.at(KeyOf(tensor)) : grads.at(KeyOf(tensor)).Clone();
  }
}

std::vector<Tensor> Grad(const Tensor& output, const std::vector<Tensor>& inputs, bool create_graph,
                         const Tensor& seed) {
  const NoGrad restores_on_return;
  recording = create_graph;
  std::unordered_set<Key> targets;
  for (int index = 0; const Tensor& input : inputs) {
    Require(input.RequiresGrad(),
            "input {} does not require a gradient; SetRequiresGrad asks for one", index++);
    targets.insert(KeyOf(input));
  }
  auto grads = Propagate(InOrderOfMaking(output), seed, targets);
  std::vector<Tensor> results;
  for (const Tensor& input : inputs) {
    const Tensor& grad = grads[KeyOf(input)];
    results.push_back(grad.Defined()
                          ? grad.Clone()
                          : Tensor::Zeros(input.Shape(), input.Type(), input.GetDevice()));
  }
  return results;
}

}  // namespace linnet
