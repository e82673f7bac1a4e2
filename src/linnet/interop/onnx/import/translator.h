#pragma once

#include <functional>

#include "linnet/interop/onnx/import/frames.h"

namespace linnet {

/// Queries times keys, and what has happened to them since.
struct AttentionScores {
  GraphValue queries;  // Both are (..., frames, a head's size).
  GraphValue keys;
  double scale = 1;
  Tensor allowed;  // For each query and key. Undefined for all.
  bool after_softmax = false;
};

/// Adds layers to a draft for the nodes that compute with the data.
class Translator {
 public:
  /// `any_length` says whether the graph takes other numbers of frames than the example's.
  Translator(NetworkDraft& draft, bool any_length) : draft_(draft), any_length_(any_length) {}

  GraphValues Visit(const GraphNode& node, const GraphValues& inputs);
  /// Whether a state input has served as past frames.
  bool UsesCaches() const { return uses_caches_; }

 private:
  /// Adds a function of each column. It gets the layers of the data, and each constant's values.
  using ColumnFunction = std::function<int(const std::vector<int>&, const std::vector<Tensor>&)>;

  /// With the time axis that the value has outside `last_axes`.
  Frames FramesOf(const GraphValue& value, const std::vector<int>& last_axes);
  Frames FramesOf(const GraphValue& value, int time_axis, const std::vector<int>& last_axes);
  /// The same for a node that must not work along time.
  Frames WithinFrames(const GraphValue& value, const std::vector<int>& last_axes);
  int TimeAxis(const GraphValue& value) const { return TimeAxisOf(draft_, value.tensor); }
  void RequireRows(const GraphValue& value, int64_t rows) const;
  /// The rows that an example needs to show all that these constants do.
  static int64_t RowsToShow(const GraphNode& node, const GraphValues& inputs);
  GraphValue Shape(const GraphNode& node, const GraphValue& x) const;
  GraphValues Translate(const GraphNode& node, const GraphValues& inputs);
  /// For a node whose other inputs are constants.
  GraphValue WithConstants(const GraphNode& node, const GraphValue& x);

  // translate-moves.cc
  GraphValues Move(const GraphNode& node, const GraphValues& inputs);
  GraphValue JoinConstants(const GraphNode& node, const GraphValues& inputs,
                           const GraphValue& joined);
  GraphValue Choose(const GraphNode& node, const GraphValues& inputs);
  /// The first input, or its first or its last frame if the node takes just that.
  GraphValue FramesTakenBy(const GraphNode& node, const GraphValues& inputs);
  std::optional<GraphValue> TryPreemphasis(const GraphNode& node, const GraphValues& inputs);
  std::optional<GraphValue> TryReflectInput(const GraphNode& node, const GraphValue& x);

  // translate-elements.cc
  GraphValue MapColumns(const GraphValues& data, const std::vector<Tensor>& constants,
                        const ColumnFunction& function);
  GraphValue Map(const GraphValue& x, const std::function<int(int)>& function);
  GraphValue ScaleAndShift(const GraphValue& x, const Argument& scale, const Argument& shift);
  GraphValue Power(const GraphValue& x, double exponent);
  GraphValue Clip(const GraphValue& x, double low, double high);
  GraphValue WithScaledInput(const GraphNode& node, const GraphValue& x);
  std::optional<GraphValue> TryFunction(const GraphNode& node, const GraphValue& x);
  GraphValue Arithmetic(const GraphNode& node, const GraphValues& inputs);
  GraphValue SumOfAll(const GraphNode& node, const GraphValues& inputs);
  GraphValue Join(const std::string& type, const GraphValue& a, GraphValue b);

  // translate-positions.cc
  std::optional<GraphValue> TryAddPositions(const GraphNode& node, const GraphValues& inputs);

  // translate-products.cc
  GraphValue Product(const GraphNode& node, const GraphValue& x);
  /// For weights times frames that are columns.
  GraphValue ProductFromLeft(const GraphNode& node, GraphValue x);
  int ProductOverFrames(const Frames& frames, const Sources& sources, const Tensor& weights);
  GraphValue Windows(const GraphNode& node, const GraphValue& x);
  GraphValues Recurrent(const GraphNode& node, const GraphValues& inputs);

  // translate-norms.cc
  GraphValue Softmax(const GraphNode& node, const GraphValue& x);
  GraphValue LayerNorm(const GraphNode& node, const GraphValue& x);
  GraphValue InstanceNorm(const GraphNode& node, const GraphValue& x);
  GraphValue GroupNorm(const GraphNode& node, const GraphValue& x);
  /// `x` is (batch, groups, ...). The result has no scale or shift yet.
  GraphValue NormalizeGroups(const GraphNode& node, const GraphValue& x);
  GraphValue NormalizeWithinFrames(std::string_view marker, const GraphNode& node,
                                   const GraphValue& x, int first_axis);
  GraphValue LpNorm(const GraphNode& node, const GraphValue& x);
  GraphValue BatchNorm(const GraphNode& node, const GraphValue& x);
  GraphValue Reduce(const GraphNode& node, GraphValue x);
  /// `statistic` is one of <SequencePooling>'s. The time axis stays, with one entry.
  GraphValue PoolFrames(const std::string& statistic, const GraphValue& x);
  /// Over axes that are not time. They stay, with one entry.
  GraphValue SumOfPair(const GraphValue& x, const std::vector<int>& axes);

  // translate-attention.cc
  GraphValue StartScores(const GraphValue& queries, const GraphValue& keys) const;
  void RequireRowsForMask(const GraphValue& queries, const Tensor& allowed) const;
  GraphValue ContinueScores(const GraphNode& node, const GraphValues& inputs);
  GraphValue Attend(const AttentionScores& scores, const GraphValue& values);

  NetworkDraft& draft_;
  bool any_length_;
  bool uses_caches_ = false;
};

}  // namespace linnet
