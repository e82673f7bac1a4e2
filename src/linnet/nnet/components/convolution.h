#pragma once

#include <cmath>

#include "linnet/matrix/ops/basic.h"
#include "linnet/matrix/ops/image-filters.h"
#include "linnet/nnet/components/image-options.h"
#include "linnet/nnet/components/init-choice.h"

namespace linnet::components {

/// A convolution over frames and bands. The weights have a column for each output channel, and a
/// row for each tap and each input channel of that output's group.
class ConvolutionLayer : public WindowLayer {
 public:
  Fusion GetFusion() const override { return {.takes_epilogue = true}; }
  Traits GetTraits() const override { return {.filter_taps = shape_.Taps()}; }
  void KeepOnlyPacked() override {
    if (IsDepthwise() || weights_.IsOnlyPacked() || !group_weights_.empty()) return;
    if (groups_ == 1 &&
        image_filters_.TryPack(shape_, weights_.Value(), weights_.PreferredPrecision())) {
      weights_.DropValue();
    } else if (groups_ == 1) {
      weights_.KeepOnlyPacked(Transpose::kNo);
    } else if (OutChannels() / groups_ >= kFewestOutputsToPack &&
               !weights_.Value().GetDevice().IsGpu()) {
      group_weights_ = weights_.KeepOnlyPackedColumns(groups_);
    }
  }

 protected:
  /// What a prototype says of the first values.
  struct FirstValues {
    float range = -1;
    InitChoice init;
  };

  void ListLearningOptions(Fields& fields, FirstValues& first) {
    fields.Option("<LearnRateCoef>", &learn_rate_coef_, kLearnRateHelp);
    fields.Option("<BiasLearnRateCoef>", &bias_learn_rate_coef_, kBiasLearnRateHelp);
    fields.Option("<ParamRange>", &first.range,
                  "first values are uniform within this; -1 is 1/√rows of weights",
                  Fields::Use::kPrototype);
    first.init.List(fields);
  }

  void ListWeights(Fields& fields, FirstValues& first) {
    Require(groups_ >= 1 && InChannels() % groups_ == 0 && OutChannels() % groups_ == 0,
            "found <Groups> {}, expected a divisor of the {} inputs and the {} outputs{}", groups_,
            InChannels(), OutChannels(), shape_.bands > 1 ? " of a band" : "");
    const int rows = shape_.Taps() * InChannels() / groups_;
    const float range = first.range < 0 ? 1 / std::sqrt(static_cast<float>(rows)) : first.range;
    first.init.Check(InputDim() == OutputDim() && HasOwnTap(shape_.time) && HasOwnTap(shape_.band),
                     "as many outputs as inputs, no stride, and padding that keeps each place");
    const auto is_one = [&](int row, int channel) {
      const int own_tap = OwnTap(shape_.time) * shape_.band.taps + OwnTap(shape_.band);
      const int group_size = InChannels() / groups_;
      return row == own_tap * group_size + channel % group_size;
    };
    fields.NewLine();
    fields.Token("<Weights>");
    fields.Param("weights", weights_, Shape::Matrix(rows, OutChannels()),
                 first.init.Weights(Uniform(range), is_one), {learn_rate_coef_});
    fields.Token("<Bias>");
    fields.Param("bias", bias_, Shape::Vector(OutChannels()), first.init.Bias(Uniform(range)),
                 {bias_learn_rate_coef_});
  }

  static constexpr std::string_view kGroupsHelp =
      "equal blocks of input channels, each with its own outputs";
  int groups_ = 1;

 private:
  // Of a group. Packing pads them to whole panels.
  static constexpr int kFewestOutputsToPack = 16;

  // The backward pass gathers patches of more values again. They take as many times the input's
  // memory as there are taps.
  static constexpr int kMostKeptValues = 1 << 24;

  /// For each of the output's places, by group, then tap, then channel.
  struct KeptPatches : MatrixBuffer {};

  /// The tap that reads the place which an output stands for.
  static int OwnTap(const WindowAxis& axis) { return axis.pad_before / axis.dilation; }
  static bool HasOwnTap(const WindowAxis& axis) {
    return axis.stride == 1 && axis.pad_before % axis.dilation == 0 &&
           axis.pad_before + axis.pad_after == axis.Span() - 1;
  }

  int InChannels() const { return InputDim() / shape_.bands; }
  int OutChannels() const { return OutputDim() / shape_.OutBands(); }
  /// Each channel then has a filter of its own, which needs no product.
  bool IsDepthwise() const { return groups_ == InChannels() && groups_ == OutChannels(); }
  /// Each place is then its own patch.
  bool IsPointwise() const {
    return shape_.Taps() == 1 && shape_.time.stride == 1 && shape_.band.stride == 1;
  }

  template <typename View>
  View Group(View view, int index) const {
    return view.Cols(index * (view.NumCols() / groups_), view.NumCols() / groups_);
  }

  int PatchSize() const { return shape_.Taps() * InChannels(); }
  bool KeepsPatches(const ComponentPass& pass) const {
    return pass.options.keep_for_backward &&
           WindowsOf(pass).OutPlaces() <= kMostKeptValues / PatchSize();
  }

  /// Of one group, for `count` of the output's places from `first` on.
  ConstMatrixView Patches(ConstMatrixView in, int group, int first, int count,
                          ComponentPass& pass) const {
    if (IsPointwise()) return Group(in, group).Rows(first, count);
    const Windows windows = WindowsOf(pass);
    const MatrixView patches =
        KeepsPatches(pass) ? Group(pass.Saved<KeptPatches>().Resize(count, PatchSize(), in), group)
                           : pass.Scratch<MatrixBuffer>().Resize(count, PatchSize() / groups_, in);
    windows.Gather(Group(in, group), first, patches);
    return patches;
  }

  /// `out` has the output's places from `first` on.
  void Convolve(ConstMatrixView in, int first, MatrixView out, const Epilogue& epilogue,
                ComponentPass& pass) const {
    const int count = out.NumRows();
    if (groups_ == 1 && !pass.options.training) {
      ConstMatrixView patches;
      if (!KeepsPatches(pass)) patches = WindowsOf(pass).PatchesInPlace(in, first, count);
      if (patches.Empty()) patches = Patches(in, 0, first, count, pass);
      weights_.Plain().MultiplyAddBias(patches, bias_.Value(), out, epilogue);
      return;
    }
    for (int g = 0; g < groups_; ++g) {
      const ConstMatrixView patches = Patches(in, g, first, count, pass);
      const ConstMatrixView bias = Group(bias_.Value(), g);
      if (group_weights_.empty()) {
        MultiplyUnpacked(patches, Group(weights_.Value(), g), Transpose::kNo, bias, Group(out, g));
      } else {
        group_weights_[g].Plain().MultiplyAddBias(patches, bias, Group(out, g));
      }
    }
    epilogue.Apply(out);
  }

  void Forward(ConstMatrixView in, MatrixView out, ComponentPass& pass) const override {
    in = InPlaces(in);
    out = OutPlaces(out);
    Epilogue epilogue = pass.epilogue;
    const ConstMatrixView residual = epilogue.residual = OutPlaces(epilogue.residual);
    if (IsDepthwise()) {
      WindowsOf(pass).Filter(in, weights_.Value(), bias_.Value(), out);
      epilogue.Apply(out);
      return;
    }
    if (!image_filters_.Empty()) {
      image_filters_.Convolve(WindowsOf(pass), in, bias_.Value(), epilogue, out);
      return;
    }
    const int group_size = PatchSize() / groups_;
    int at_once = RowsAtOnce(in.GetDevice(), group_size);
    if (pass.options.keep_for_backward) at_once = std::max(at_once, kMostKeptValues / group_size);
    for (int first = 0, count = 0; first < out.NumRows(); first += count) {
      count = std::min(at_once, out.NumRows() - first);
      if (!residual.Empty()) epilogue.residual = residual.Rows(first, count);
      Convolve(in, first, out.Rows(first, count), epilogue, pass);
    }
  }

  void Backward(const BackwardArgs& args, ComponentPass& pass) const override {
    const ConstMatrixView in = InPlaces(args.in);
    const ConstMatrixView out_diff = OutPlaces(args.out_diff);
    const MatrixView in_diff = InPlaces(args.in_diff);
    if (out_diff.Empty()) {
      SetZero(in_diff);
      return;
    }
    const Windows windows = WindowsOf(pass);
    auto& scratch = pass.Scratch<MatrixBuffer>();
    if (const auto gradient = args.gradients.Of(bias_)) AddColumnSums(out_diff, *gradient);
    const auto gradient = args.gradients.Of(weights_);
    if (IsDepthwise()) {
      if (!in_diff.Empty()) windows.FilterBackward(out_diff, weights_.Value(), in_diff);
      if (gradient) windows.AddFilterGradient(in, out_diff, scratch, *gradient);
      return;
    }
    for (int g = 0; g < groups_; ++g) {
      if (gradient) {
        const ConstMatrixView patches = KeepsPatches(pass) && !IsPointwise()
                                            ? Group(pass.Saved<KeptPatches>().View(), g)
                                            : Patches(in, g, 0, out_diff.NumRows(), pass);
        MatrixProduct(1, patches, Transpose::kYes, Group(out_diff, g), Transpose::kNo, 1,
                      Group(*gradient, g));
      }
      if (in_diff.Empty()) continue;
      const MatrixView patches_diff =
          IsPointwise() ? Group(in_diff, g)
                        : scratch.Resize(out_diff.NumRows(), PatchSize() / groups_, in);
      MultiplyUnpacked(Group(out_diff, g), Group(weights_.Value(), g), Transpose::kYes, {},
                       patches_diff);
      if (!IsPointwise()) windows.GatherBackward(patches_diff, Group(in_diff, g));
    }
  }

  float learn_rate_coef_ = 1;
  float bias_learn_rate_coef_ = 1;
  Parameter weights_;
  Parameter bias_;
  // After KeepOnlyPacked, one of these may stand for `weights_`.
  std::vector<Parameter> group_weights_;
  ImageFilters image_filters_;
};

class Convolution final : public ComponentImpl<Convolution, ConvolutionLayer> {
 public:
  void Describe(Fields& fields) override {
    int channels = 0;
    FirstValues first;
    fields.Option("<Channels>", &channels,
                  "of the output; 0 leaves them to `<OutputDim>`, or else to the input",
                  Fields::Use::kPrototype);
    ListWindowOptions(fields);
    fields.OptionUnless(1, "<Groups>", &groups_, kGroupsHelp);
    ListLearningOptions(fields, first);
    fields.EndOptions();
    const int in_channels = CheckWindows();
    const int bands = shape_.OutBands();
    if (channels == 0)
      channels = OutputDimIsOpen() ? in_channels : std::max(OutputDim() / bands, 1);
    RequireDim("<Channels>", channels);
    DeriveOutputDim(int64_t{bands} * channels, fmt::format("the same channels in {} bands", bands));
    ListWeights(fields, first);
  }
};

/// Over frames alone, and padded so that their number stays.
class TimeConvolution final : public ComponentImpl<TimeConvolution, ConvolutionLayer> {
 public:
  void Describe(Fields& fields) override {
    WindowAxis& time = shape_.time;
    FirstValues first;
    fields.Option("<KernelSize>", &time.taps, "taps", Fields::Use::kRequired);
    fields.Option("<Dilation>", &time.dilation, "frames from one tap to the next");
    fields.Option("<Groups>", &groups_, kGroupsHelp);
    fields.Option("<Causal>", &causal_,
                  "the last tap is the present frame; otherwise the middle one is");
    ListLearningOptions(fields, first);
    fields.EndOptions();
    const int64_t padding = std::clamp<int64_t>(time.Span() - 1, 0, kLargestDim);
    SetIfChanged(time.pad_before, causal_ ? padding : padding / 2);
    SetIfChanged(time.pad_after, padding - time.pad_before);
    CheckWindows();
    ListWeights(fields, first);
  }

 private:
  bool causal_ = false;
};

}  // namespace linnet::components
