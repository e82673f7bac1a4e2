// Attention as one node: ONNX's own, and ONNX Runtime's.
#include <cmath>

#include "linnet/interop/onnx/import/composites.h"
#include "linnet/tensor/tensor-impl.h"

namespace linnet {
namespace {

/// Each is (batch, heads, frames, a head's size).
struct Heads {
  GraphValue queries, keys, values;
};

/// From (batch, frames, width).
GraphValue SplitHeads(const PlainSteps& steps, const GraphValue& x, int64_t heads) {
  RequireDim("the number of heads", heads);
  return steps.Transposed(steps("Reshape", {x, PlainSteps::Ints({0, 0, heads, -1})}), {0, 2, 1, 3});
}

GraphValue JoinHeads(const PlainSteps& steps, const GraphValue& x) {
  return steps("Reshape", {steps.Transposed(x, {0, 2, 1, 3}), PlainSteps::Ints({0, 0, -1})});
}

/// Several heads of queries may share one of keys and values.
GraphValue RepeatHeads(const PlainSteps& steps, const GraphValue& x, int64_t wanted) {
  const int64_t heads = x.tensor.Size(1);
  if (heads == wanted) return x;
  Require(heads > 0 && wanted % heads == 0,
          "found {} heads of keys or values, expected a number that divides {}", heads, wanted);
  Sizes sources;
  for (int64_t head = 0; head < wanted; ++head) sources.push_back(head / (wanted / heads));
  return steps("Gather", {x, PlainSteps::Ints(sources)}, {{"axis", 1}});
}

/// A mask either says which scores count, or is added to them.
GraphValue Masked(const PlainSteps& steps, const GraphValue& scores, const GraphValue& mask) {
  if (mask.tensor.Type() != DType::kBool) return steps("Add", {scores, mask});
  return steps("Where", {mask, scores, PlainSteps::Number(-HUGE_VAL)});
}

/// A scale of 0 stands for the usual one. The mask may be left out.
GraphValue AttentionOf(const PlainSteps& steps, const Heads& heads, double scale,
                       const GraphValue& mask, bool is_causal) {
  if (scale == 0) scale = 1 / std::sqrt(heads.queries.tensor.Size(-1));
  GraphValue scores = steps("MatMul", {heads.queries, steps.Transposed(heads.keys, {0, 1, 3, 2})});
  scores = steps("Mul", {scores, PlainSteps::Number(scale)});
  if (mask.tensor.Defined()) scores = Masked(steps, scores, mask);
  if (is_causal) {
    const GraphValue square = steps("Shape", {scores}, {{"start", 2}});
    const GraphValue all =
        steps("Expand", {PlainSteps::Constant(Tensor::Of(true, Device::Cpu())), square});
    scores = Masked(steps, scores, steps("Trilu", {all}, {{"upper", 0}}));
  }
  return steps("MatMul", {steps("Softmax", {scores}), heads.values});
}

void RequireNoInputsFrom(size_t first, const PlainSteps& steps, std::string_view purpose) {
  for (size_t input = first; input < steps.node.inputs.size(); ++input)
    Require(!steps.Has(input), "it takes {}, and Linnet's attention does not", purpose);
}

GraphValues StandardAttention(const PlainSteps& steps) {
  const GraphNode& node = steps.node;
  RequireNoInputsFrom(4, steps, "a cache of past keys and values");
  Require(node.Float("softcap", 0) == 0, "it caps its scores, and Linnet's attention does not");
  Heads heads{steps.Input(0), steps.Input(1), steps.Input(2)};
  const bool has_heads = heads.queries.tensor.Rank() == 4;
  if (!has_heads) {
    heads = {SplitHeads(steps, heads.queries, node.Int("q_num_heads", 0)),
             SplitHeads(steps, heads.keys, node.Int("kv_num_heads", 0)),
             SplitHeads(steps, heads.values, node.Int("kv_num_heads", 0))};
  }
  heads.keys = RepeatHeads(steps, heads.keys, heads.queries.tensor.Size(1));
  heads.values = RepeatHeads(steps, heads.values, heads.queries.tensor.Size(1));
  // Opsets differ on whether a shorter mask is repeated or filled up.
  const GraphValue mask = steps.OptionalInput(3);
  Require(!mask.tensor.Defined() || mask.tensor.Size(-1) == heads.keys.tensor.Size(2),
          "expected a mask with a column for each key");
  const GraphValue y =
      AttentionOf(steps, heads, node.Float("scale", 0), mask, node.Int("is_causal", 0) != 0);
  return {has_heads ? y : JoinHeads(steps, y)};
}

/// It has one product for the queries, the keys and the values.
GraphValues AttentionWithWeights(const PlainSteps& steps) {
  const GraphNode& node = steps.node;
  RequireNoInputsFrom(3, steps, "a padding mask, a bias or a cache");
  const GraphValue all = steps.PlusOptional(steps("MatMul", {steps.Input(0), steps.Input(1)}), 2);
  const int64_t width = all.tensor.Size(-1) / 3;
  for (const int64_t size : node.Ints("qkv_hidden_sizes"))
    Require(size == width, "expected one width for its queries, keys and values");
  const auto third = [&](int64_t index) {
    const GraphValue part =
        steps("Slice", {all, PlainSteps::Ints({index * width}),
                        PlainSteps::Ints({(index + 1) * width}), PlainSteps::Ints({2})});
    return SplitHeads(steps, part, node.Int("num_heads", 0));
  };
  const GraphValue y = AttentionOf(steps, {third(0), third(1), third(2)}, node.Float("scale", 0),
                                   /*mask=*/{}, node.Int("unidirectional", 0) != 0);
  return {JoinHeads(steps, y)};
}

}  // namespace

Composites AttentionComposites() {
  return {{"Attention", StandardAttention}, {"com.microsoft.Attention", AttentionWithWeights}};
}

}  // namespace linnet
