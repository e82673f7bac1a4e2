#include "linnet/interop/onnx/import/attributes.h"

#include <algorithm>
#include <map>
#include <set>

#include "linnet/base/text.h"
#include "linnet/interop/onnx/import/evaluate.h"
#include "linnet/tensor/tensor-impl.h"

namespace linnet {
namespace {

using onnx::AttributeProto;
using AttributeNames = std::set<std::string>;

constexpr int kFirstOpsetWithNumpyBroadcasting = 7;

/// Those that are read, and those that cannot change a result. Other operations have none.
const std::map<std::string, AttributeNames>& KnownAttributes() {
  static const AttributeNames reduction = {"axes", "keepdims", "noop_with_empty_axes"};
  static const std::map<std::string, AttributeNames> known = {
      {"Attention",
       {"is_causal", "kv_num_heads", "q_num_heads", "qk_matmul_output_mode", "scale", "softcap",
        "softmax_precision"}},
      {"AveragePool",
       {"auto_pad", "ceil_mode", "count_include_pad", "dilations", "kernel_shape", "pads",
        "strides"}},
      {"BatchNormalization", {"epsilon", "is_test", "momentum", "spatial", "training_mode"}},
      {"Cast", {"round_mode", "saturate", "to"}},
      {"CastLike", {"round_mode", "saturate"}},
      {"Celu", {"alpha"}},
      {"Clip", {"max", "min"}},
      {"Concat", {"axis"}},
      {"Constant", {"value", "value_float", "value_floats", "value_int", "value_ints"}},
      {"ConstantOfShape", {"value"}},
      {"Conv", {"auto_pad", "dilations", "group", "kernel_shape", "pads", "strides"}},
      {"ConvInteger", {"auto_pad", "dilations", "group", "kernel_shape", "pads", "strides"}},
      {"CumSum", {"exclusive", "reverse"}},
      {"DequantizeLinear", {"axis", "block_size"}},
      {"Dropout", {"is_test", "ratio", "seed"}},
      {"Elu", {"alpha"}},
      {"Flatten", {"axis"}},
      {"GRU",
       {"activation_alpha", "activation_beta", "activations", "clip", "direction", "hidden_size",
        "layout", "linear_before_reset", "output_sequence"}},
      {"Gather", {"axis"}},
      {"GatherND", {"batch_dims"}},
      {"Gelu", {"approximate"}},
      {"Gemm", {"alpha", "beta", "broadcast", "transA", "transB"}},
      {"GroupNormalization", {"epsilon", "num_groups", "stash_type"}},
      {"HardSigmoid", {"alpha", "beta"}},
      {"If", {"else_branch", "then_branch"}},
      {"InstanceNormalization", {"epsilon"}},
      {"LSTM",
       {"activation_alpha", "activation_beta", "activations", "clip", "direction", "hidden_size",
        "input_forget", "layout", "output_sequence"}},
      {"LayerNormalization", {"axis", "epsilon", "stash_type"}},
      {"LeakyRelu", {"alpha"}},
      {"LogSoftmax", {"axis"}},
      {"LpNormalization", {"axis", "p"}},
      {"MaxPool",
       {"auto_pad", "ceil_mode", "dilations", "kernel_shape", "pads", "storage_order", "strides"}},
      {"Mod", {"fmod"}},
      {"Pad", {"mode", "pads", "value"}},
      {"RMSNormalization", {"axis", "epsilon", "stash_type"}},
      {"RNN",
       {"activation_alpha", "activation_beta", "activations", "clip", "direction", "hidden_size",
        "layout", "output_sequence"}},
      {"ReduceL2", reduction},
      {"ReduceMax", reduction},
      {"ReduceMean", reduction},
      {"ReduceMin", reduction},
      {"ReduceProd", reduction},
      {"ReduceSum", reduction},
      {"ReduceSumSquare", reduction},
      {"Reshape", {"allowzero"}},
      {"STFT", {"onesided"}},
      {"Scan",
       {"body", "num_scan_inputs", "scan_input_axes", "scan_input_directions", "scan_output_axes",
        "scan_output_directions"}},
      {"ScatterND", {"reduction"}},
      {"Selu", {"alpha", "gamma"}},
      {"Shape", {"end", "start"}},
      {"Slice", {"axes", "ends", "starts"}},
      {"Softmax", {"axis"}},
      {"Split", {"axis", "num_outputs", "split"}},
      {"Squeeze", {"axes"}},
      {"Swish", {"alpha"}},
      {"Transpose", {"perm"}},
      {"Trilu", {"upper"}},
      {"Unsqueeze", {"axes"}},
      {"com.microsoft.Attention",
       {"mask_filter_value", "num_heads", "qkv_hidden_sizes", "scale", "unidirectional"}},
      {"com.microsoft.DynamicQuantizeLSTM",
       {"activation_alpha", "activation_beta", "activations", "clip", "direction", "hidden_size",
        "input_forget"}},
      {"com.microsoft.FusedConv",
       {"activation", "activation_params", "auto_pad", "dilations", "group", "kernel_shape", "pads",
        "strides"}},
      {"com.microsoft.FusedGemm",
       {"activation", "activation_alpha", "activation_beta", "alpha", "beta", "transA", "transB"}},
      {"com.microsoft.FusedMatMul", {"alpha", "transA", "transB", "transBatchA", "transBatchB"}},
      {"com.microsoft.QuickGelu", {"alpha"}},
      {"com.microsoft.SkipLayerNormalization", {"epsilon"}}};
  return known;
}

bool HasOldBroadcasting(const GraphNode& node) {
  return node.opset < kFirstOpsetWithNumpyBroadcasting && node.inputs.size() == 2 &&
         WorksOnElements(node);
}

bool IsKnownAttribute(const GraphNode& node, const std::string& name) {
  if (name == "consumed_inputs") return true;  // A hint about memory, in the first opsets.
  if (HasOldBroadcasting(node) && (name == "broadcast" || name == "axis")) return true;
  const auto known = KnownAttributes().find(node.QualifiedType());
  return known != KnownAttributes().end() && known->second.contains(name);
}

}  // namespace

void RequireKnownAttributes(const GraphNode& node) {
  AttributeNames seen;
  for (const AttributeProto& attribute : node.proto.attribute()) {
    const std::string& name = attribute.name();
    if (!IsKnownAttribute(node, name)) {
      throw UnknownOperation("Linnet has no component for this operation with the attribute " +
                             Quoted(name));
    }
    const bool is_new = seen.insert(name).second;
    Require(is_new, "it has the attribute {} twice", Quoted(name));
  }
  const bool has_test_mode = node.Type() == "Dropout" || node.Type() == "BatchNormalization";
  Require(!has_test_mode || node.opset >= 7 || node.Int("is_test", 0) != 0,
          "it is in training mode; export after model.eval()");
  Require(node.Type() != "Concat" || node.Attribute("axis") != nullptr, "its axis is missing");
}

Tensor AlignedOperand(const GraphNode& node) {
  Tensor operand = node.Optional(1);
  if (!HasOldBroadcasting(node) || node.Required(1).NumElements() == 1) return operand;
  const int rank = node.Required(0).Rank();
  // A PRelu had a slope for each channel.
  const bool per_channel = node.Type() == "PRelu" && operand.Rank() == 1 && rank > 1;
  if (!per_channel && (node.Int("broadcast", 0) == 0 || node.Attribute("axis") == nullptr))
    return operand;
  const int axis = node.Axis(1, rank);
  Require(axis + operand.Rank() <= rank, "found an operand of shape {} at axis {} of {}",
          Show(operand.Shape()), axis, Show(node.inputs[0].Shape()));
  while (axis + operand.Rank() < rank) operand = operand.Unsqueeze(operand.Rank());
  return operand;
}

}  // namespace linnet
