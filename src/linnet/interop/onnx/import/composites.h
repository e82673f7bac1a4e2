// Some operations stand for several plainer ones. They are taken apart as the graph is walked, so
// that the evaluation and the translation need to know only the plain ones.
#pragma once

#include "linnet/interop/onnx/export/graph-writer.h"
#include "linnet/interop/onnx/import/graph-walker.h"

namespace linnet {

/// One such node, and the means to run the steps that it stands for.
class PlainSteps {
 public:
  using Attributes = GraphWriter::Attributes;

  PlainSteps(const GraphNode& node, const GraphValues& inputs, GraphWalker::Visitor run)
      : node(node), inputs_(inputs), run_(run) {}

  bool Has(size_t input) const { return node.Optional(input).Defined(); }
  const GraphValue& Input(size_t input) const;
  /// Without a tensor if it is left out.
  GraphValue OptionalInput(size_t input) const { return Has(input) ? Input(input) : GraphValue(); }
  /// For an input that must depend neither on the data nor on their length.
  Tensor FixedInput(size_t input) const;

  static GraphValue Constant(Tensor values) { return {.tensor = std::move(values)}; }
  static GraphValue Number(double value);
  static GraphValue Ints(const Sizes& values) {
    return Constant(Tensor::Of(values, Device::Cpu()));
  }

  /// Runs an operation of ONNX's own.
  GraphValue operator()(const std::string& type, const GraphValues& inputs,
                        const Attributes& attributes = {}) const;
  /// The same with the node's own attributes, and all the results.
  GraphValues RunAs(const std::string& type, const GraphValues& inputs) const;
  /// A convolution whose filters are not to be trained.
  GraphValue FixedConvolution(const GraphValue& x, const Tensor& filters, int64_t stride) const;
  GraphValue Transposed(const GraphValue& x, const Sizes& order) const;
  /// Adds the node's input, unless that is left out.
  GraphValue PlusOptional(const GraphValue& x, size_t input) const;

  const GraphNode& node;

 private:
  onnx::NodeProto NewNode(const std::string& type, const Attributes& attributes) const;
  GraphValues Run(const onnx::NodeProto& proto, const GraphValues& inputs,
                  bool has_fixed_weights = false) const;

  const GraphValues& inputs_;
  GraphWalker::Visitor run_;
};

using Composite = GraphValues (*)(const PlainSteps&);
using Composites = std::map<std::string, Composite>;

/// Null if the node is plain, or unknown.
Composite FindComposite(const GraphNode& node);

// Each of these has a file of its own. Their keys are GraphNode::QualifiedType.
Composites AttentionComposites();
Composites FusedComposites();
Composites QuantizedComposites();

/// Whether the graph stores weights as integers. Throws if it is statically quantised.
bool CheckQuantization(const onnx::GraphProto& graph);

}  // namespace linnet
