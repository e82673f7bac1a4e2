#include <algorithm>

#include "linnet/interop/onnx/graph-node.h"

namespace linnet {
namespace {

Sizes Listed(const GraphNode& node, std::string_view name) {
  return node.Ints(name, node.inputs.size());
}

bool AllAre(const Sizes& values, int64_t wanted) {
  return std::ranges::count(values, wanted) == std::ssize(values);
}

}  // namespace

bool IsPointwiseConvolution(const GraphNode& node) {
  const Tensor weights = node.Required(1);
  return weights.NumElements() == weights.Size(0) * weights.Size(1) && node.Int("group", 1) == 1 &&
         AllAre(Listed(node, "pads"), 0) && AllAre(Listed(node, "strides"), 1);
}

void AddConvolutionNode(const GraphNode& node, NnetBuilder& builder) {
  const Tensor weights = node.Required(1);
  const int64_t taps = weights.Size(2);
  const int64_t dilation = Listed(node, "dilations").empty() ? 1 : Listed(node, "dilations")[0];
  RequireDim("the dilation", dilation);
  const int64_t span = (taps - 1) * dilation;
  const Sizes centred = {span / 2, span - span / 2};
  const bool same =
      node.Attribute("auto_pad") != nullptr && node.Attribute("auto_pad")->s() == "SAME_UPPER";
  const Sizes pads = same                           ? centred
                     : Listed(node, "pads").empty() ? Sizes{0, 0}
                                                    : Listed(node, "pads");
  Require(weights.Rank() == 3 && AllAre(Listed(node, "strides"), 1) &&
              (pads == centred || pads == Sizes{span, 0}),
          "Linnet's convolutions have a stride of 1, and causal or centred padding that keeps the "
          "frames' number");
  const int64_t groups = node.Int("group", 1);
  Require(groups >= 1 && builder.Width() / groups == weights.Size(1),
          "found weights for {} inputs in each of {} groups, expected {} in all", weights.Size(1),
          groups, builder.Width());
  const Tensor bias = node.Optional(2).Defined()
                          ? node.inputs[2]
                          : Tensor::Zeros({weights.Size(0)}, DType::kFloat32, Device::Cpu());
  RequireDim("the dilation", dilation);
  RequireDim("the number of groups", groups);
  builder.Add("<TimeConvolution>", weights.Size(0),
              {{"<KernelSize>", static_cast<int>(taps)},
               {"<Dilation>", static_cast<int>(dilation)},
               {"<Groups>", static_cast<int>(groups)},
               {"<Causal>", pads != centred}},
              {{"weights", weights.Transpose(0, 2)}, {"bias", bias}});
}

}  // namespace linnet
