// The options of components that see a frame as bands of channels, and as windows over those.
#pragma once

#include "linnet/matrix/ops/windows.h"
#include "linnet/nnet/component.h"

namespace linnet::components {

struct Bands {
  void List(Fields& fields) {
    fields.OptionUnless(1, "<Bands>", &count,
                        "bands in a frame of the input, each with all its channels");
  }
  /// Throws unless the bands divide the frame.
  int ChannelsOf(int dim) const {
    Require(count >= 1 && dim % count == 0, "found <Bands> {}, expected a divisor of the {} inputs",
            count, dim);
    return dim / count;
  }
  template <typename View>
  View Places(View frames) const {
    return AsPlaces(frames, count);
  }

  int count = 1;
};

/// The base of components whose outputs each see a window of frames and bands.
class WindowLayer : public Component {
 public:
  bool LooksAcrossFrames() const override { return shape_.time.taps > 1 || shape_.time.stride > 1; }
  FrameMap GetFrameMap() const override { return shape_.time.Map(); }
  FrameContext GetContext() const override {
    return {shape_.time.pad_before, shape_.time.Span() - 1 - shape_.time.pad_before};
  }

 protected:
  void ListWindowOptions(Fields& fields) {
    WindowAxis& time = shape_.time;
    fields.Option("<KernelSize>", &time.taps, "taps in time");
    fields.OptionUnless(1, "<Stride>", &time.stride, "frames from one output to the next");
    fields.OptionUnless(1, "<Dilation>", &time.dilation, "frames from one tap to the next");
    fields.OptionUnless(0, "<PadLeft>", &time.pad_before, "frames of padding before the first");
    fields.OptionUnless(0, "<PadRight>", &time.pad_after, "and after the last");
    bands_.List(fields);
    WindowAxis& band = shape_.band;
    fields.OptionUnless(1, "<BandKernelSize>", &band.taps, "taps along the bands");
    fields.OptionUnless(1, "<BandStride>", &band.stride, "bands from one output to the next");
    fields.OptionUnless(1, "<BandDilation>", &band.dilation, "bands from one tap to the next");
    fields.OptionUnless(0, "<PadLow>", &band.pad_before, "bands of padding before the first");
    fields.OptionUnless(0, "<PadHigh>", &band.pad_after, "and after the last");
  }

  /// Call it after EndOptions. Returns the input's channels.
  int CheckWindows() {
    const int channels = bands_.ChannelsOf(InputDim());
    SetIfChanged(shape_.bands, bands_.count);
    CheckAxis(shape_.time, "<KernelSize>", "<Stride>", "<Dilation>", "<PadLeft> or <PadRight>");
    CheckAxis(shape_.band, "<BandKernelSize>", "<BandStride>", "<BandDilation>",
              "<PadLow> or <PadHigh>");
    RequireDim(
        "the taps times the channels",
        std::min<int64_t>(int64_t{shape_.time.taps} * shape_.band.taps, INT32_MAX) * channels);
    Require(
        shape_.OutBands() > 0, "found a window over {} bands, expected at most the {} with padding",
        shape_.band.Span(), int64_t{shape_.bands} + shape_.band.pad_before + shape_.band.pad_after);
    return channels;
  }

  /// Threads may list one component's fields at once, so a value is written only when it changes.
  static void SetIfChanged(int& member, int64_t value) {
    if (member != value) member = static_cast<int>(value);
  }

  Windows WindowsOf(const ComponentPass& pass) const { return {shape_, pass.GetFraming()}; }
  template <typename View>
  View InPlaces(View frames) const {
    return AsPlaces(frames, shape_.bands);
  }
  template <typename View>
  View OutPlaces(View frames) const {
    return AsPlaces(frames, shape_.OutBands());
  }

  WindowShape shape_;

 private:
  static void CheckAxis(const WindowAxis& axis, std::string_view taps, std::string_view stride,
                        std::string_view dilation, std::string_view padding) {
    RequireDim(taps, axis.taps);
    RequireDim(stride, axis.stride);
    RequireDim(dilation, axis.dilation);
    RequireDim(fmt::format("{} times {}", taps, dilation), int64_t{axis.taps} * axis.dilation);
    RequireDim(fmt::format("{} times {}", stride, dilation), int64_t{axis.stride} * axis.dilation);
    for (const int pad : {axis.pad_before, axis.pad_after}) {
      Require(pad >= 0 && pad < axis.Span(),
              "found {} for {}, expected 0 to {}: less than a window's length", pad, padding,
              axis.Span() - 1);
    }
  }

  Bands bands_;
};

}  // namespace linnet::components
