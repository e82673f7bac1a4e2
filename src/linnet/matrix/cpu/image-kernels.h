// What a convolution over frames and bands needs from an instruction set. image-convolution.cc has
// the loops around it.
#pragma once

#include "linnet/matrix/cpu/targets.h"

namespace linnet::cpu {

/// Winograd's F(4, 3) gives 4 outputs of a filter of 3 taps from 6 products (Lavin and Gray, 2016).
/// A *tile* is those 4 neighbouring bands, and each of the 6 is a *component*.
inline constexpr int kWinogradBands = 4;
inline constexpr int kWinogradTaps = 3;
inline constexpr int kWinogradComponents = kWinogradBands + kWinogradTaps - 1;

/// A product whose left side is never gathered: a row's values lie in a *segment* for each tap in
/// time, and rows may overlap. Strides count floats.
struct SegmentProduct {
  const float* in;
  int rows;
  int64_t row_stride;
  int segments;
  int64_t segment_stride;
  int depth;  // Of a segment.
  /// Panels of `panel_vectors` vectors, each with a row for each value of each segment.
  const float* weights;
  int panel_vectors;
  const float* bias;  // May be null.
  int cols;
  float* out;  // Dense.
  bool rectifies;
};

/// The tiles of one frame, whose bands each have `channels`.
struct WinogradFrame {
  int bands;
  int channels;
  int tiles;
  int64_t component_stride;  // Inside a component, the tiles lie one after another.
};

struct ImageKernels {
  int lanes;
  void (*multiply)(const SegmentProduct& product);
  /// The first tile starts `padding` bands before the frame.
  void (*to_components)(const WinogradFrame& frame, const float* in, int padding, float* out);
  void (*from_components)(const WinogradFrame& frame, const float* in, const float* bias,
                          bool rectifies, float* out);
};

const ImageKernels& ImageKernelsFor(Target target);

}  // namespace linnet::cpu
