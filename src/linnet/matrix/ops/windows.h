// Operations on windows of frames and bands, of which convolution and pooling are made.
//
// A frame is its bands one after another, each with all its channels. These operations take it as a
// row for each *place*, which is one band of one frame. Taps are numbered by time, then band.
#pragma once

#include "linnet/matrix/kernels/args.h"
#include "linnet/matrix/matrix-buffer.h"
#include "linnet/matrix/sequence-layout.h"

namespace linnet {

/// Windows along one axis, as in PyTorch's convolutions, but with padding for each end.
struct WindowAxis {
  int taps = 1;
  int stride = 1;
  int dilation = 1;
  int pad_before = 0;
  int pad_after = 0;

  int64_t Span() const { return int64_t{taps - 1} * dilation + 1; }
  FrameMap Map() const {
    return FrameMap::OfWindows(Span(), stride, int64_t{pad_before} + pad_after);
  }
};

struct WindowShape {
  WindowAxis time;
  WindowAxis band;
  int bands = 1;  // Of the input.

  int Taps() const { return time.taps * band.taps; }
  int OutBands() const { return static_cast<int>(band.Map().Rows(bands)); }
};

/// Dense frames of this many bands, as a row for each place.
template <typename View>
View AsPlaces(View frames, int bands) {
  if (bands == 1 || frames.NumCols() == 0) return frames;
  const int64_t places = int64_t{frames.NumRows()} * bands;
  Require(places <= INT32_MAX, "{} frames of {} bands are too many for one batch", frames.NumRows(),
          bands);
  return frames.Reshaped(static_cast<int>(places), frames.NumCols() / bands);
}

/// How many patches of this width to gather for one product: enough to pay for reading the weights,
/// and on a CPU few enough to stay in its cache.
int RowsAtOnce(Device device, int patch_size);

/// The windows of one batch. Padding is zeros, and never wins a maximum.
struct Windows {
  using Work = kernels::WindowWork;

  const WindowShape& shape;
  Framing framing;

  /// A row of `patches` gets its window's taps side by side, from the output's place `first` on.
  void Gather(ConstMatrixView in, int first, MatrixView patches) const;
  /// Such patches as overlapping rows of `in` itself, which only a packed product may read. Empty
  /// unless each of these windows is one run of memory.
  ConstMatrixView PatchesInPlace(ConstMatrixView in, int first, int count) const;
  void GatherBackward(ConstMatrixView patches_diff, MatrixView in_diff) const;

  /// A depthwise convolution: each channel has a filter of its own, with a row for each tap.
  void Filter(ConstMatrixView in, ConstMatrixView filter, ConstMatrixView bias,
              MatrixView out) const;
  void FilterBackward(ConstMatrixView out_diff, ConstMatrixView filter, MatrixView in_diff) const;
  void AddFilterGradient(ConstMatrixView in, ConstMatrixView out_diff, MatrixBuffer& scratch,
                         MatrixView gradient) const;

  /// `work` is a maximum or a mean. A backward pass needs the notes; otherwise they may be null.
  void Pool(Work work, ConstMatrixView in, MatrixBuffer* notes, MatrixView out) const;
  void PoolBackward(Work work, ConstMatrixView notes, ConstMatrixView out_diff,
                    MatrixView in_diff) const;

  int InPlaces() const { return framing.in.NumRows() * shape.bands; }
  int OutPlaces() const { return framing.out.NumRows() * shape.OutBands(); }
};

}  // namespace linnet
