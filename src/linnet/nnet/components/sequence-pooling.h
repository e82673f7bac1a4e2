// Pooling to one row for each sequence.
#pragma once

#include "linnet/nnet/components/named-values.h"

namespace linnet::components {

/// Each column's mean over a sequence, its standard deviation, or both. The attentive kind weighs
/// the frames of a named value by a softmax over time of its input (Okabe et al., 2018).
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
    fields.Option("<Statistics>", &statistics_, "`mean`, `deviation`, or `both` in that order");
    fields.Option("<Epsilon>", &epsilon_, "added to the variance");
    fields.EndOptions();
    if (statistics_ != "mean" && statistics_ != "deviation" && statistics_ != "both")
      throw Error("<Statistics>: {}", Mismatch(statistics_, "mean, deviation or both"));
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
  std::string statistics_ = "mean";
  float epsilon_ = 1e-5F;
};

}  // namespace linnet::components
