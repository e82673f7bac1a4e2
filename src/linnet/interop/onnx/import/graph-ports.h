// What a graph takes and gives, and how a Linnet model's frames fit that.
#pragma once

#include "linnet/interop/onnx/import/graph-walker.h"
#include "linnet/interop/onnx/onnx.h"

namespace linnet {

/// One way to read the axes of the graph's first input.
struct InputLayout {
  static constexpr int kNone = -1;

  Sizes shape;  // With any number for time.
  int time_axis;
  int batch_axis = kNone;
  int64_t fixed_frames = 0;  // 0 if the graph takes any number.

  int64_t Width() const;
  int64_t Batch() const { return batch_axis == kNone ? 1 : shape[batch_axis]; }
  /// From (frames, batch, width), or from (frames, width) for every entry of the batch.
  Tensor Arrange(const Tensor& frames) const;
};

class GraphPorts {
 public:
  /// A graph that is `one_step` of a recurrence takes one frame at a time.
  GraphPorts(const onnx::GraphProto& graph, const GraphWalker& walker, const OnnxHints& hints,
             bool one_step);

  /// Whether --window could say more about the first input.
  bool MayTakeWindows() const {
    return declared_.back() == 0 && declared_.size() == 2 && !state_names_.empty();
  }

  bool Takes16BitSamples() const;
  /// The first input's shape, with 0 for an open size.
  const Sizes& DeclaredShape() const { return declared_; }

  /// The likeliest comes first.
  std::vector<InputLayout> Layouts() const;

  /// Whether the layout's batch has a size that the graph fixes, and so may be part of a frame.
  bool HasFixedBatch(const InputLayout& layout) const {
    return layout.Batch() > 1 && declared_[layout.batch_axis] > 0;
  }

  /// All inputs, with the frames and the states as constants or as positions. States are zeros.
  GraphWalker::Named Inputs(const InputLayout& layout, const Tensor& frames,
                            GraphValue::Kind kind) const;
  const std::vector<std::string>& StateNames() const { return state_names_; }
  /// Those that the import looks at: all, unless the hints name one and there is no state.
  const std::vector<std::string>& OutputNames() const { return output_names_; }

  /// Which outputs are what, by their places in OutputNames.
  struct Roles {
    size_t result;
    std::vector<size_t> next_states;  // For each state, unless one has none.
  };
  Roles FindRoles(const GraphWalker::Named& inputs, const GraphValues& outputs) const;

 private:
  /// For an input after the first.
  void Classify(const onnx::ValueInfoProto& input, const std::set<std::string>& lengths);
  void FixToOneFrame();
  InputLayout LayoutWith(int time_axis) const;
  bool IsTimeAxis(const onnx::ValueInfoProto& input, int axis, int time_axis) const;
  Sizes ShapeOf(const onnx::ValueInfoProto& input, const InputLayout& layout) const;
  bool IsLastState(const std::string& name) const;

  const onnx::GraphProto& graph_;
  const OnnxHints& hints_;
  std::map<std::string, std::string> settings_;
  std::vector<const onnx::ValueInfoProto*> inputs_;  // The data first.
  Sizes declared_;
  std::vector<std::string> state_names_;
  std::vector<std::string> output_names_;
};

}  // namespace linnet
