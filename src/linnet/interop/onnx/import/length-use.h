// An import sees one example, but its model takes any length. So each constant that a graph
// computes from the length carries a record of how it was computed. That says how long an example
// must be to show all that the constant does, or that no example can.
#pragma once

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

  bool Counts() const { return kind == Kind::kSize || kind == Kind::kIndex; }
  /// The threshold, once it has been compared with zero or used as a place.
  double Horizon() const;
};

/// How a constant depends on the length.
struct LengthUse {
  bool shape_varies = false;
  /// None if nothing varies, one for all elements if the shape does, and otherwise one for each.
  std::vector<LengthTerm> terms;

  /// For a list of sizes, of which these vary.
  static LengthUse OfSizes(const Tensor& sizes, const std::vector<bool>& varies);

  bool Varies() const { return !terms.empty(); }
  bool VariesAt(size_t element) const;
  /// One term that covers all the elements that vary.
  LengthTerm Summary() const;
};

/// For a result of a node whose inputs are all constants. `output` is that result's place.
LengthUse FollowLength(const GraphNode& node, const std::vector<LengthUse>& inputs,
                       const Tensor& result, size_t output);

}  // namespace linnet
