// An import sees one example, but its model takes any length. So each constant that a graph
// computes from the length carries a record of how it was computed. That says how long an example
// must be to show all that the constant does, or that no example can.
#pragma once

#include <cmath>

#include "linnet/interop/onnx/import/graph-node.h"

namespace linnet {

/// How some numbers depend on the length.
struct LengthTerm {
  /// A mixture of two kinds is of the later one.
  enum class Kind : uint8_t {
    kFixed,
    kMask,   // It has a few values, and changes between them at places that the example shows.
    kSize,   // A multiple of the length, over `divisor`, plus an offset.
    kIndex,  // The same with multiples of the frames' numbers too.
    kUnknown,
  };

  Kind kind = Kind::kFixed;
  double low = 0;  // The range of the offset. The first two kinds are all offset.
  double high = 0;
  double divisor = 1;
  double threshold = 0;  // The last length or frame at which a step on its way changes behaviour.
  std::string obstacle;  // The node that has made it unknown.
  double basis = HUGE_VAL;  // The least of the example's sizes that it was worked out from.
  // It comes of comparing sizes, and an example shows only one of the answers. It then counts as
  // unknown, except as the place of the last frame, where the example shows that it is right.
  bool switches = false;

  bool Counts() const { return kind == Kind::kSize || kind == Kind::kIndex; }
  /// The threshold, once it has been compared with zero or used as a place.
  double Horizon() const;
  /// A horizon of this term as a number of rows. The length is divided to count the rows after a
  /// stride, and once the example's length is well beyond the horizon, the horizon is divided too.
  double InRows(double horizon) const;
};

/// A stored table, of which a constant has one row for each frame.
struct PositionTable {
  Tensor rows;  // From that of the first frame to the table's last.
  double horizon;
};

/// How a constant depends on the length.
struct LengthUse {
  bool shape_varies = false;
  /// None if nothing varies, one for all elements if the shape does, and otherwise one for each.
  std::vector<LengthTerm> terms;
  std::shared_ptr<const PositionTable> table;  // Its terms are then unknown.

  /// For a list of sizes, of which these vary.
  static LengthUse OfSizes(const Tensor& sizes, const std::vector<bool>& varies);

  bool Varies() const { return !terms.empty(); }
  bool VariesAt(size_t element) const;
  /// One term that covers all the elements that vary.
  LengthTerm Summary() const;
  /// The furthest of the terms' horizons, in rows.
  double RowsToHorizon() const;
};

/// For a result of a node whose inputs are all constants. `output` is that result's place.
LengthUse FollowLength(const GraphNode& node, const std::vector<LengthUse>& inputs,
                       const Tensor& result, size_t output);

/// The table that the node cuts to the length, or passes on. Null for any other. In
/// position-table.cc.
std::shared_ptr<const PositionTable> FollowTable(const GraphNode& node,
                                                 const std::vector<LengthUse>& inputs,
                                                 const Tensor& result);

}  // namespace linnet
