#pragma once

#include "linnet/nnet/components/image-options.h"

namespace linnet::components {

/// Each channel's maximum or mean over windows of frames and bands, or just every so many frames.
class WindowPooling final : public ComponentImpl<WindowPooling, WindowLayer> {
 public:
  enum class Kind : uint8_t { kMax, kMean, kSubsample };

  explicit WindowPooling(Kind kind) : kind_(kind) {}

  void Describe(Fields& fields) override {
    if (kind_ == Kind::kSubsample) {
      fields.Option("<Stride>", &shape_.time.stride, "frames from one output to the next",
                    Fields::Use::kRequired);
    } else {
      ListWindowOptions(fields);
    }
    if (kind_ == Kind::kMean)
      fields.Option("<CountPadding>", &counts_padding_, "whether padding counts, as zeros");
    fields.EndOptions();
    const int channels = CheckWindows();
    const auto holds_a_tap = [](const WindowAxis& axis) {
      return axis.dilation == 1 || axis.pad_before + axis.pad_after == 0;
    };
    Require(holds_a_tap(shape_.time) && holds_a_tap(shape_.band),
            "found both dilation and padding, which could leave a window with nothing to pool");
    DeriveOutputDim(int64_t{shape_.OutBands()} * channels, "the input's channels in each band");
  }

 private:
  Windows::Work Work() const {
    if (kind_ == Kind::kMax) return Windows::Work::kMax;
    return counts_padding_ ? Windows::Work::kMean : Windows::Work::kMeanInside;
  }

  void Forward(ConstMatrixView in, MatrixView out, ComponentPass& pass) const override {
    MatrixBuffer* notes = pass.options.keep_for_backward ? &pass.Saved<MatrixBuffer>() : nullptr;
    WindowsOf(pass).Pool(Work(), InPlaces(in), notes, OutPlaces(out));
  }

  void Backward(const BackwardArgs& args, ComponentPass& pass) const override {
    if (args.in_diff.Empty()) return;
    WindowsOf(pass).PoolBackward(Work(), pass.Saved<MatrixBuffer>(), OutPlaces(args.out_diff),
                                 InPlaces(args.in_diff));
  }

  Kind kind_;
  bool counts_padding_ = true;
};

}  // namespace linnet::components
