// The record of operations, from which gradients follow.
#pragma once

#include "linnet/tensor/tensor-impl.h"

namespace linnet {

/// What an operation's backward function is given. It works with recorded operations, so that its
/// result has a gradient too. It captures no tensor, which keeps the record free of cycles.
struct BackwardCall {
  const Tensor& grad;
  const std::vector<Tensor>& in;
  const Tensor& out;
  std::vector<bool> wanted;

  /// Input `index`'s gradient, if that is wanted.
  Tensor If(int index, const auto& compute) const { return wanted[index] ? compute() : Tensor(); }
};

/// One for each input. A gradient may have the output's shape and type; it is summed and converted.
using InputGrads = std::vector<Tensor>;

enum class Rule : uint8_t {
  kLinear,  // Reads no values, so they may change in place before the backward pass.
  kReadsValues,
  kFused,  // Reads values with kernels of its own, and so has no second-order gradient.
};

struct Node {
  struct Stamp {
    std::shared_ptr<TensorStorage> storage;
    uint64_t version;
  };

  ~Node();

  std::string_view name;
  Rule rule;
  std::vector<Tensor> inputs;
  std::function<InputGrads(const BackwardCall&)> backward;
  std::vector<Stamp> stamps;  // Of the inputs, then of the output.
};

bool IsRecording();
bool WouldRecord(const std::vector<Tensor>& inputs);

/// Notes how a new tensor was made, if any input requires a gradient, and returns it.
Tensor Record(std::string_view name, Rule rule, std::vector<Tensor> inputs, Tensor output,
              std::function<InputGrads(const BackwardCall&)> backward);

// For a fused operation whose last inputs are a model's parameters.

/// Zeros for the wanted ones among the inputs from `first` on.
Gradients GradientsFor(const BackwardCall& call, size_t first);
/// Appends theirs to the gradients of the inputs before.
InputGrads WithParameterGrads(const BackwardCall& call, InputGrads grads, Gradients& gradients);

}  // namespace linnet
