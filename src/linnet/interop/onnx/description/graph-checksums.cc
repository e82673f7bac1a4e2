#include "linnet/interop/onnx/description/graph-checksums.h"

#include <algorithm>
#include <set>

#include "linnet/base/checksum.h"
#include "linnet/base/text.h"
#include "linnet/interop/onnx/import/graph-node.h"

namespace linnet {
namespace {

/// A CRC-32 of numbers and strings. Each list and string starts with its length.
class Digest {
 public:
  void Add(int64_t number) { value_ = ChecksumOf(std::array{number}, value_); }
  void Add(float number) { value_ = ChecksumOf(std::array{number}, value_); }
  void Add(const std::string& text) {
    Add(std::ssize(text));
    if (!text.empty()) value_ = ChecksumOf(text, value_);
  }
  void AddList(const auto& items) {
    Add(static_cast<int64_t>(items.size()));
    for (const auto& item : items) Add(item);
  }
  void AddPorts(const onnx::GraphProto& graph) {
    for (const auto* ports : {&graph.input(), &graph.output()}) {
      Add(int64_t{ports->size()});
      for (const onnx::ValueInfoProto& port : *ports) Add(port.name());
    }
  }

  uint32_t Value() const { return value_; }

 private:
  uint32_t value_ = 0;
};

class NodeDigester {
 public:
  NodeDigester(const onnx::GraphProto& graph, const std::filesystem::path& folder,
               const WeightMasks& weights)
      : folder_(folder) {
    for (const onnx::TensorProto& tensor : graph.initializer()) {
      Digest digest;
      AddTensor(tensor, weights.Of(tensor.name()), digest);
      initializers_[tensor.name()] = digest.Value();
    }
  }

  void AddNode(const onnx::NodeProto& node, Digest& digest) const {
    digest.Add(node.domain());
    digest.Add(node.op_type());
    digest.AddList(node.input());
    digest.AddList(node.output());
    for (const std::string& input : node.input()) {
      if (initializers_.contains(input)) digest.Add(int64_t{initializers_.at(input)});
    }
    for (const onnx::AttributeProto& attribute : node.attribute()) AddAttribute(attribute, digest);
  }

 private:
  /// Leaves out the elements that `is_weight` marks.
  void AddTensor(const onnx::TensorProto& tensor, const std::vector<bool>& is_weight,
                 Digest& digest) const {
    digest.Add(int64_t{tensor.data_type()});
    digest.AddList(tensor.dims());
    const bool only_weights = !is_weight.empty() && std::find(is_weight.begin(), is_weight.end(),
                                                              false) == is_weight.end();
    if (only_weights) return;
    const Tensor values =
        WithContext(Quoted(tensor.name()), [&] { return ReadOnnxTensor(tensor, folder_); });
    if (!IsFloating(values.Type())) {
      digest.AddList(values.ToVector<int64_t>());
      return;
    }
    const std::vector<float> numbers = values.ToVector<float>();
    for (size_t index = 0; index < numbers.size(); ++index) {
      if (index >= is_weight.size() || !is_weight[index]) digest.Add(numbers[index]);
    }
  }

  void AddAttribute(const onnx::AttributeProto& attribute, Digest& digest) const {
    digest.Add(attribute.name());
    digest.Add(int64_t{attribute.type()});
    digest.Add(attribute.i());
    digest.Add(attribute.f());
    digest.Add(attribute.s());
    digest.AddList(attribute.ints());
    digest.AddList(attribute.floats());
    digest.AddList(attribute.strings());
    if (attribute.has_t()) AddTensor(attribute.t(), {}, digest);
    if (!attribute.has_g()) return;
    digest.AddPorts(attribute.g());
    for (const onnx::TensorProto& tensor : attribute.g().initializer()) {
      digest.Add(tensor.name());
      AddTensor(tensor, {}, digest);
    }
    for (const onnx::NodeProto& node : attribute.g().node()) AddNode(node, digest);
  }

  const std::filesystem::path& folder_;
  std::map<std::string, uint32_t> initializers_;
};

}  // namespace

GraphChecksums GraphChecksums::Of(const onnx::ModelProto& model,
                                  const std::filesystem::path& folder, const WeightMasks& weights) {
  Digest interface;
  for (const auto& set : model.opset_import()) {
    if (IsStandardDomain(set.domain())) interface.Add(set.version());
  }
  interface.AddPorts(model.graph());
  GraphChecksums checksums{interface.Value()};
  const NodeDigester digester(model.graph(), folder, weights);
  for (const onnx::NodeProto& node : model.graph().node()) {
    Digest digest;
    digester.AddNode(node, digest);
    checksums.nodes.push_back(digest.Value());
  }
  return checksums;
}

void GraphChecksums::RequireUnchanged(const GraphChecksums& exported,
                                      const onnx::GraphProto& graph) const {
  const std::set<uint32_t> known(exported.nodes.begin(), exported.nodes.end());
  for (int index = 0; index < graph.node_size(); ++index) {
    if (!known.contains(nodes[index]))
      throw Error("{} has been changed since the export", GraphNode{graph.node(index)}.Label());
  }
  Require(nodes.size() == exported.nodes.size(), "the graph has {} nodes, and was exported with {}",
          nodes.size(), exported.nodes.size());
  Require(interface == exported.interface,
          "the graph's inputs, outputs or opset have been changed since the export");
}

}  // namespace linnet
