#pragma once

#include <algorithm>
#include <cstdint>

namespace linnet {

/// How many rows a layer, or a chain of layers, makes of a sequence's frames. Row t stands for the
/// frames from t * stride on.
struct FrameMap {
  int64_t stride = 1;
  int64_t offset = 0;    // Frames that padding adds, less those that the windows use up.
  int64_t shortest = 1;  // A shorter sequence gives no rows.
  bool pooled = false;   // One row for the whole sequence.

  /// Windows of `span` frames, `stride` apart, over a sequence with this much padding in all.
  static FrameMap OfWindows(int64_t span, int64_t stride, int64_t padding) {
    return {stride, padding - span + stride, std::max<int64_t>(span - padding, 1)};
  }
  static FrameMap Pooled() { return {.pooled = true}; }

  bool operator==(const FrameMap&) const = default;
  bool KeepsFrames() const { return *this == FrameMap(); }

  int64_t Rows(int64_t frames) const {
    if (frames < shortest) return 0;
    return pooled ? 1 : (frames + offset) / stride;
  }
  /// The fewest frames that give this many rows.
  int64_t FramesFor(int64_t rows) const { return std::max(shortest, rows * stride - offset); }
  /// The frames before the first row's own. Windows without padding lose as many at each end.
  int64_t Lead() const { return std::max<int64_t>(-offset, 0) / 2; }

  FrameMap Then(const FrameMap& next) const {
    if (pooled) return *this;
    if (next.pooled) return {.shortest = FramesFor(next.shortest), .pooled = true};
    return {stride * next.stride, offset + next.offset * stride, FramesFor(next.shortest)};
  }
};

}  // namespace linnet
