// Graphs write a gain and pre-emphasis in many ways: with slices, pads, sums or a convolution.
#pragma once

#include "linnet/interop/onnx/import/network-draft.h"

namespace linnet {

/// A layer of one column, as y[t] = the sum of taps[k] * source[t + k], with zeros outside the
/// source.
struct SampleFilter {
  /// Any layer is at least a filter of itself.
  static SampleFilter Of(const NetworkDraft& draft, int layer);

  double Tap(int64_t offset) const { return taps.contains(offset) ? taps.at(offset) : 0; }
  bool LiesWithin(int64_t first, int64_t last) const;
  bool IsGain() const { return extra_rows == 0 && LiesWithin(0, 0); }

  int source;
  std::map<int64_t, double> taps = {{0, 1}};
  int64_t extra_rows = 0;  // How many more it has than its source.
};

}  // namespace linnet
