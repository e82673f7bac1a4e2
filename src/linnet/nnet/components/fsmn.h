#pragma once

#include "linnet/matrix/ops/basic.h"
#include "linnet/matrix/ops/sequences.h"
#include "linnet/nnet/components/affine.h"

namespace linnet::components {

/// The FSMN family (Zhang et al., 2015 and 2018). Each column has a learned filter over frames:
///
///   memory(p)[t] = p[t] + sum_i past[i] * p[t - i * LStride]
///                       + sum_j future[j] * p[t + (j + 1) * RStride]
///
/// Frames outside the sequence are zero. The deep ones give x + memory(P * relu(W x + b)).
class Fsmn final : public ComponentImpl<Fsmn> {
 public:
  enum class Kind : uint8_t { kPlain, kUni, kDeep, kUniDeep };

  explicit Fsmn(Kind kind)
      : deep_(kind == Kind::kDeep || kind == Kind::kUniDeep),
        looks_ahead_(kind == Kind::kPlain || kind == Kind::kDeep),
        future_order_(looks_ahead_ ? 1 : 0) {}

  bool LooksAcrossFrames() const override { return true; }
  FrameContext GetContext() const override {
    return {(past_order_ - 1) * int64_t{past_stride_}, future_order_ * int64_t{future_stride_}};
  }

  void KeepOnlyPacked() override {
    expansion_.weights.KeepOnlyPacked();
    projection_.weights.KeepOnlyPacked();
  }

  void Describe(Fields& fields) override {
    fields.Option("<LearnRateCoef>", &learn_rate_coef_, kLearnRateHelp);
    if (deep_)
      fields.Option("<HidSize>", &hidden_dim_, "units between the two matrices",
                    Fields::Use::kRequired);
    fields.Option("<LOrder>", &past_order_, "taps on the present frame and the past");
    if (looks_ahead_) fields.Option("<ROrder>", &future_order_, "taps on the future");
    fields.Option("<LStride>", &past_stride_, "frames between the taps on the past");
    if (looks_ahead_)
      fields.Option("<RStride>", &future_stride_, "frames between the taps on the future");
    max_norm_.List(fields, "<MaxNorm>", "kept, with no effect");
    fields.EndOptions();
    CheckSizes();
    fields.NewLine();
    const auto matrix = [&](std::string_view name, Parameter& parameter, int rows, int cols) {
      fields.Param(name, parameter, Shape::Matrix(rows, cols), Xavier(rows, cols),
                   {learn_rate_coef_});
    };
    matrix("l_filter", past_, past_order_, InputDim());
    // With no future, the PyTorch exporters leave its filter out, and Alibaba's Kaldi stores "[ ]".
    if (Reader* reader = fields.Reading(); reader != nullptr && looks_ahead_) {
      stores_future_ = deep_ || (!reader->AtEnd() && !reader->AtTag());
    }
    if (fields.Starting() != nullptr) StartLayout();
    if (future_order_ > 0 || stores_future_)
      matrix("r_filter", future_, future_order_, future_order_ > 0 ? InputDim() : 0);
    if (!deep_) return;
    matrix("p_weight", projection_.weights, InputDim(), hidden_dim_);
    matrix("linearity", expansion_.weights, hidden_dim_, InputDim());
    fields.Param("bias", expansion_.bias, Shape::Vector(hidden_dim_), Constant(0),
                 {learn_rate_coef_});
  }

 private:
  struct Memory {
    MatrixBuffer hidden, projected, hidden_diff, projected_diff;
  };

  void CheckSizes() {
    RequireEqualDims();
    if (deep_) RequireDim("<HidSize>", hidden_dim_);
    RequireDim("<LOrder>", past_order_);
    RequireDim("<LStride>", past_stride_);
    if (future_order_ == 0) return;
    RequireDim("<ROrder>", future_order_);
    RequireDim("<RStride>", future_stride_);
  }

  /// A new <Fsmn> or <UniDeepFsmn> takes the exporters' layout; they write no other marker.
  void StartLayout() {
    const bool exported = deep_ != looks_ahead_;
    if (exported && !max_norm_.Given()) max_norm_.value = 0;
    stores_future_ = deep_ && looks_ahead_;
  }

  Taps Past() const { return {0, -past_stride_}; }
  Taps Future() const { return {future_stride_, future_stride_}; }

  /// What the deep ones filter: P * relu(W x + b).
  void Project(ConstMatrixView in, MatrixView projected, ComponentPass& pass) const {
    const MatrixView hidden = pass.Saved<Memory>().hidden.Resize(in.NumRows(), hidden_dim_, in);
    expansion_.Forward(in, hidden, pass.options, {Activation{Activation::Kind::kRelu}});
    projection_.Forward(hidden, projected, pass.options);
  }

  void Filter(ConstMatrixView in, ConstMatrixView filtered, MatrixView out,
              const ComponentPass& pass) const {
    Copy(in.Rows(pass.origin, out.NumRows()), out);
    if (deep_) Add(filtered.Rows(pass.origin, out.NumRows()), out);
    AddFilteredFrames(filtered, pass.layout, past_.Value(), Past(), out, pass.origin);
    if (future_order_ > 0)
      AddFilteredFrames(filtered, pass.layout, future_.Value(), Future(), out, pass.origin);
  }

  void Forward(ConstMatrixView in, MatrixView out, ComponentPass& pass) const override {
    MatrixBuffer& projected = pass.Saved<Memory>().projected;
    if (deep_) Project(in, projected.ResizeLike(in), pass);
    Filter(in, deep_ ? projected.View() : in, out, pass);
  }

  /// A deep one keeps each frame's projection beside it.
  ConstMatrixView ToHistory(ConstMatrixView in, ComponentPass& pass) const override {
    if (!deep_) return in;
    const MatrixView both = pass.Saved<Memory>().projected.Resize(in.NumRows(), 2 * InputDim(), in);
    Copy(in, both.Cols(0, InputDim()));
    Project(in, both.Cols(InputDim(), InputDim()), pass);
    return both;
  }

  void ForwardFromHistory(ConstMatrixView history, MatrixView out,
                          ComponentPass& pass) const override {
    Filter(history.Cols(0, InputDim()), history.Cols(deep_ ? InputDim() : 0, InputDim()), out,
           pass);
  }

  void Backward(const BackwardArgs& args, ComponentPass& pass) const override {
    auto& [hidden, projected, hidden_diff, projected_diff] = pass.Saved<Memory>();
    const ConstMatrixView filtered = deep_ ? projected.View() : args.in;
    const MatrixView filtered_diff = deep_ ? projected_diff.ResizeLike(args.in) : args.in_diff;
    const auto through = [&](const Parameter& filter, Taps taps) {
      if (const auto gradient = args.gradients.Of(filter))
        AddFilterGradient(filtered, args.out_diff, pass.layout, taps, *gradient);
      if (!filtered_diff.Empty())
        AddFilteredFrames(args.out_diff, pass.layout, filter.Value(), taps.Mirrored(),
                          filtered_diff);
    };
    if (!filtered_diff.Empty()) Copy(args.out_diff, filtered_diff);
    through(past_, Past());
    if (future_order_ > 0) through(future_, Future());
    if (!deep_) return;
    projection_.Backward(hidden, projected_diff, hidden_diff.ResizeLike(hidden), args.gradients);
    ActivateBackward(BasicActivation::kRelu, hidden, hidden_diff, hidden_diff);
    expansion_.Backward(args.in, hidden_diff, args.in_diff, args.gradients);
    if (!args.in_diff.Empty()) Add(args.out_diff, args.in_diff);
  }

  bool deep_;
  bool looks_ahead_;
  bool stores_future_ = false;
  float learn_rate_coef_ = 1;
  RareOption max_norm_;  // Exporters write it as 0. It has no effect.
  int hidden_dim_ = 0;
  int past_order_ = 1;
  int future_order_;
  int past_stride_ = 1;
  int future_stride_ = 1;
  Parameter past_;
  Parameter future_;
  AffineMap expansion_;
  AffineMap projection_;
};

}  // namespace linnet::components
