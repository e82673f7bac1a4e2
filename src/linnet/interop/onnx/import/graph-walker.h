#pragma once

#include <map>
#include <set>

#include "linnet/base/function-ref.h"
#include "linnet/interop/onnx/import/graph-node.h"
#include "linnet/interop/onnx/import/length-use.h"

namespace linnet {

struct AttentionScores;

/// What a graph's node gives for one example.
struct GraphValue {
  enum class Kind : uint8_t {
    kConstant,
    kPositions,  // Each element says where it comes from; see frames.h.
    kScores,     // Of attention, on their way to its values. Only the tensor's shape counts.
    kCellState,  // An LSTM's last. The same.
  };

  Kind kind = Kind::kConstant;
  Tensor tensor;

  LengthUse length;  // Of a constant.

  std::string moved_by;  // The last node that picked or joined its elements.
  std::shared_ptr<const AttentionScores> scores;

  bool IsConstant() const { return kind == Kind::kConstant; }
};

using GraphValues = std::vector<GraphValue>;

/// Goes through a graph's nodes in order. It evaluates those whose inputs are all constants, a
/// Scan too, takes the right branch of each If, and takes composite operations apart.
class GraphWalker {
 public:
  using Named = std::map<std::string, GraphValue>;
  /// For the other nodes.
  using Visitor = FunctionRef<GraphValues(const GraphNode&, const GraphValues& inputs)>;

  /// With `drop_peak_floor`, a maximum over a whole value is taken to be minus infinity.
  GraphWalker(const onnx::ModelProto& model, std::filesystem::path folder, bool drop_peak_floor);

  bool IsInitializer(const std::string& name) const { return initializers_.contains(name); }
  /// Roughly, with those in Constant nodes.
  int64_t NumWeights() const { return weights_; }
  /// Visits only the nodes that these outputs need.
  GraphValues Walk(const Named& inputs, const std::vector<std::string>& outputs, Visitor visitor);
  /// For inputs that are all constants.
  GraphValues Evaluate(const Named& inputs, const std::vector<std::string>& outputs);

 private:
  void AddInitializers(const onnx::GraphProto& graph, Named& values) const;
  const GraphValue& Find(const std::string& name) const;
  /// An output with an empty name is not computed.
  GraphValues WalkGraph(const onnx::GraphProto& graph, const std::vector<std::string>& outputs,
                        Visitor visitor);
  /// `needed` has the values that the rest of its graph reads.
  GraphValues RunNode(GraphNode node, const std::set<std::string>& needed, Visitor visitor);
  GraphValues Visit(const GraphNode& node, const GraphValues& inputs, Visitor visitor);
  GraphValues TakeBranch(const GraphNode& node, const GraphValues& inputs,
                         const std::set<std::string>& needed, Visitor visitor);
  GraphValues RunScan(const GraphNode& node, const GraphValues& inputs);
  // A few bytes can ask for millions of elements. These two limit the time and the memory.
  void Charge(int64_t elements);
  void RequireRoomFor(int64_t held) const;
  Tensor Constant(const GraphNode& node) const;

  const onnx::GraphProto& graph_;
  std::filesystem::path folder_;
  bool drop_peak_floor_;
  int64_t opset_ = 0;
  Named initializers_;
  Named values_;
  int64_t weights_ = 0;
  int64_t given_ = 0;  // The elements that the nodes of this walk have given.
};

}  // namespace linnet
