// Pooling to one row for each sequence.
#pragma once

#include "linnet/nnet/components/named-values.h"

namespace linnet::components {

/// Each column's mean over a sequence, its standard deviation, or both. The attentive kind weighs
/// the frames of a named value by a softmax over time of its input (Okabe et al., 2018). The plain
/// kind can also pick each column's maximum, or the first or the last frame.
class SequencePooling final : public ComponentImpl<SequencePooling, NamingLayer> {
 public:
  explicit SequencePooling(bool attentive) : attentive_(attentive) {}

  bool LooksAcrossFrames() const override { return true; }
  FrameContext GetContext() const override { return {.whole = true}; }
  FrameMap GetFrameMap() const override { return FrameMap::Pooled(); }
  Wiring GetWiring() const override {
    return attentive_ ? Wiring{Wiring::Kind::kJoin, name_, Dim()} : Wiring();
  }

  void Describe(Fields& fields) override {
    if (attentive_) ListName(fields, "<From>");
    fields.Option("<Statistics>", &statistics_,
                  attentive_
                      ? "`mean`, `deviation`, or `both` in that order"
                      : "`mean`, `deviation`, `both` in that order, `max`, `first` or `last`");
    fields.Option("<Epsilon>", &epsilon_, "added to the variance");
    fields.EndOptions();
    picks_ =
        !attentive_ && (statistics_ == "max" || statistics_ == "first" || statistics_ == "last");
    if (!picks_ && statistics_ != "mean" && statistics_ != "deviation" && statistics_ != "both") {
      const char* const known =
          attentive_ ? "mean, deviation or both" : "mean, deviation, both, max, first or last";
      throw Error("<Statistics>: {}", Mismatch(statistics_, known));
    }
    Require(epsilon_ > 0, "found <Epsilon> {}, expected more than 0", epsilon_);
    int dim = InputDim();
    if (attentive_) {
      RequireName(name_);
      const Fields::Start* start = fields.Starting();
      dim = start != nullptr ? start->named_dim(name_) : OutputDim() / Count();
      Require(InputDim() == dim || InputDim() == 1,
              "found {} scores for a frame, expected one for each of its {} columns, or just one",
              InputDim(), dim);
    }
    DeriveOutputDim(int64_t{dim} * Count(), "each statistic of each column");
  }

 private:
  using Pools = SequencePools;
  using enum kernels::Reduction;
  using enum kernels::Spreading;

  struct Memory {
    MatrixBuffer weights;  // Of each frame and column. Over a sequence they sum to 1.
    MatrixBuffer means, deviations, centred;
    MatrixBuffer scores, pooled, frames, slopes;  // Work space.
  };

  int Count() const { return statistics_ == "both" ? 2 : 1; }
  int Dim() const { return OutputDim() / Count(); }
  bool HasMean() const { return statistics_ != "deviation"; }
  bool HasDeviation() const { return statistics_ != "mean"; }
  template <typename View>
  View Deviations(View rows) const {
    return rows.Cols(OutputDim() - Dim(), Dim());
  }

  /// Calls `use` with each sequence's first or last row, and with its row among the pooled ones.
  void ForEachEnd(const Pools& pools, auto use) const {
    int pooled_row = 0;
    for (const auto [first_row, length, stream] : pools.frames.Sequences()) {
      if (length == 0) continue;
      use(statistics_ == "first" ? first_row : first_row + length - 1, pooled_row);
      ++pooled_row;
    }
  }

  void Pick(const Pools& pools, ConstMatrixView in, MatrixView out) const {
    if (statistics_ == "max") {
      pools.Reduce(kMax, in, {}, out);
    } else {
      ForEachEnd(pools, [&](int row, int pooled) { Copy(in.Rows(row, 1), out.Rows(pooled, 1)); });
    }
  }

  void PickBackward(const Pools& pools, const BackwardArgs& args, Memory& memory) const {
    if (statistics_ != "max") {
      SetZero(args.in_diff);
      ForEachEnd(pools, [&](int row, int pooled) {
        Copy(args.out_diff.Rows(pooled, 1), args.in_diff.Rows(row, 1));
      });
      return;
    }
    // A clip from 0 to 0 has a slope of 1 only at 0, so it marks the frames that have the maximum.
    const MatrixView below_max = memory.centred.ResizeLike(args.in);
    pools.Spread(kSubtract, args.in, args.out, below_max);
    const MatrixView has_max = args.in_diff;
    Fill(1, has_max);
    ActivateBackward({Activation::Kind::kClip, 0, 0}, below_max, below_max, has_max, has_max);
    // Frames that tie share the derivative.
    const MatrixView shares = memory.pooled.ResizeLike(args.out);
    pools.Reduce(kSum, has_max, {}, shares);
    DivideElements(args.out_diff, shares, shares);
    pools.Spread(kMultiply, has_max, shares, args.in_diff);
  }

  void Weigh(const Pools& pools, ConstMatrixView in, Memory& memory) const {
    const MatrixView weights = memory.weights.Resize(in.NumRows(), Dim(), in);
    const MatrixView pooled = memory.pooled.Resize(pools.pooled.NumRows(), InputDim(), in);
    if (!attentive_) {
      Fill(1, pooled);
      pools.Spread(kShare, {}, pooled, weights);
      return;
    }
    const MatrixView softmax = InputDim() == Dim() ? weights : memory.scores.ResizeLike(in);
    pools.Reduce(kMax, in, {}, pooled);
    pools.Spread(kSubtract, in, pooled, softmax);
    Exp(softmax, softmax);
    pools.Reduce(kSum, softmax, {}, pooled);
    Activate(Activation::Power(-1), pooled, pooled);
    pools.Spread(kMultiply, softmax, pooled, softmax);
    if (InputDim() == Dim()) return;
    Fill(1, weights);
    ScaleRows(weights, softmax, weights);
  }

  void Forward(ConstMatrixView in, MatrixView out, ComponentPass& pass) const override {
    if (attentive_) RequireSameRows(in, pass);
    const Pools pools{pass.layout, pass.out_layout};
    if (picks_) {
      Pick(pools, in, out);
      return;
    }
    const ConstMatrixView values = attentive_ ? pass.named.rows : in;
    auto& memory = pass.Saved<Memory>();
    Weigh(pools, in, memory);
    const MatrixView means = memory.means.Resize(out.NumRows(), Dim(), out);
    pools.Reduce(kSum, memory.weights, values, means);
    if (HasMean()) Copy(means, out.Cols(0, Dim()));
    if (!HasDeviation() && !attentive_) return;
    pools.Spread(kSubtract, values, means, memory.centred.ResizeLike(values));
    if (!HasDeviation()) return;
    MultiplyElements(memory.weights, memory.centred, memory.frames.ResizeLike(values));
    pools.Reduce(kSum, memory.frames, memory.centred, Deviations(out));
    Activate({Activation::Kind::kSqrt, epsilon_}, Deviations(out), Deviations(out));
  }

  // With c the centred value, m the mean's derivative and v the variance's, a frame's value gets
  // weight * (m + 2 v c), and its weight gets c * (m + v c), plus a constant that the softmax
  // drops.
  void Backward(const BackwardArgs& args, ComponentPass& pass) const override {
    const Pools pools{pass.layout, pass.out_layout};
    auto& memory = pass.Saved<Memory>();
    if (picks_) {
      if (!args.in_diff.Empty()) PickBackward(pools, args, memory);
      return;
    }
    const MatrixView by_mean = memory.frames.ResizeLike(memory.weights);
    const MatrixView by_variance = memory.slopes.ResizeLike(memory.weights);  // 2 v c.
    SetZero(HasMean() ? by_variance : by_mean);
    if (HasMean()) pools.Spread(kCopy, {}, args.out_diff.Cols(0, Dim()), by_mean);
    if (HasDeviation()) {
      const MatrixView twice_v = memory.deviations.ResizeLike(memory.means);
      DivideElements(Deviations(args.out_diff), Deviations(args.out), twice_v);
      pools.Spread(kMultiply, memory.centred, twice_v, by_variance);
    }
    if (const MatrixView diff = attentive_ ? args.named_diff : args.in_diff; !diff.Empty()) {
      AddScaled(1, by_mean, 1, by_variance, diff);
      MultiplyElements(diff, memory.weights, diff);
    }
    if (!attentive_ || args.in_diff.Empty()) return;
    const MatrixView weights_diff = by_mean;
    AddScaled(1, by_mean, 0.5, by_variance, weights_diff);
    MultiplyElements(weights_diff, memory.centred, weights_diff);
    const MatrixView expected = memory.pooled.ResizeLike(memory.means);
    pools.Reduce(kSum, weights_diff, memory.weights, expected);
    pools.Spread(kSubtract, weights_diff, expected, weights_diff);
    if (InputDim() == Dim()) {
      MultiplyElements(weights_diff, memory.weights, args.in_diff);
    } else {
      RowDots(weights_diff, memory.weights, args.in_diff);
    }
  }

  bool attentive_;
  bool picks_ = false;  // Each output is one of the inputs.
  std::string statistics_ = "mean";
  float epsilon_ = 1e-5F;
};

}  // namespace linnet::components
