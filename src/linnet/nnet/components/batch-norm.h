#pragma once

#include "linnet/nnet/components/normalization.h"
#include "linnet/nnet/run/running-statistics.h"

namespace linnet::components {

/// Standardises each channel, as PyTorch's BatchNorm does: in training by the batch's own mean and
/// variance, and otherwise by their running averages.
class BatchNorm final : public ComponentImpl<BatchNorm, NormLayer> {
 public:
  void Describe(Fields& fields) override {
    fields.Option("<Momentum>", &momentum_,
                  "each batch's share in the running statistics; at 0 they serve in training too");
    ListNormOptions(fields, /*has_bias=*/true);
    fields.EndOptions();
    Require(momentum_ >= 0 && momentum_ <= 1, "found <Momentum> {}, expected 0 to 1", momentum_);
    ListScaleAndBias(fields, /*has_bias=*/true);
    const Shape shape = Shape::Vector(Channels());
    constexpr UpdateRule kStatistic{.learned = false, .tracked = true};
    fields.Token("<Mean>");
    fields.Param("running_mean", mean_, shape, Constant(0), kStatistic);
    fields.Token("<Variance>");
    fields.Param("running_var", variance_, shape, Constant(1), kStatistic);
    if (fields.Reading() == nullptr) return;
    const float least = std::ranges::min(ToVector<float>(variance_.Value()));
    Require(least >= 0, "found {} in <Variance>, expected 0 or more", least);
  }

 private:
  struct Memory {
    bool by_batch;
    MatrixBuffer normalized;
    MatrixBuffer scales;         // For each channel.
    MatrixBuffer means, places;  // Work space.
  };

  /// A single value has no variance.
  bool UsesBatch(const PassOptions& options, int places) const {
    const bool frozen =
        momentum_ == 0 || (options.statistics != nullptr && !options.statistics->Holds(mean_));
    return options.training && !frozen && places > 1;
  }

  /// Each column's mean of a * b, or of `a` if `b` is empty.
  static MatrixView ColumnMeans(ConstMatrixView a, ConstMatrixView b, MatrixBuffer& out) {
    SetZero(out.Resize(1, a.NumCols(), a));
    if (b.Empty()) {
      AddColumnSums(a, out);
    } else {
      AddColumnDots(a, b, out);
    }
    ScaleAndShift(out, 1.0 / a.NumRows(), 0, out);
    return out;
  }

  void Forward(ConstMatrixView in, MatrixView out, ComponentPass& pass) const override {
    auto& memory = pass.Saved<Memory>();
    const MatrixView frames =
        pass.options.keep_for_backward ? memory.normalized.ResizeLike(in) : out;
    const MatrixView normalized = bands_.Places(frames);
    in = bands_.Places(in);
    memory.by_batch = UsesBatch(pass.options, in.NumRows());
    const ConstMatrixView mean =
        memory.by_batch ? ColumnMeans(in, {}, memory.means) : mean_.Value();
    AddScaled(1, in, -1, mean, normalized);
    const ConstMatrixView variance =
        memory.by_batch ? ColumnMeans(normalized, normalized, memory.scales) : variance_.Value();
    if (const RunningStatistics* running = pass.options.statistics;
        running != nullptr && memory.by_batch) {
      const double unbiased = in.NumRows() / (in.NumRows() - 1.0);
      running->Track(mean_, momentum_, 1, mean);
      running->Track(variance_, momentum_, unbiased, variance);
    }
    const MatrixView scales = memory.scales.ResizeLike(variance);
    ScaleAndShift(variance, 1, epsilon_, scales);
    Activate(Activation::Power(-0.5F), scales, scales);
    MultiplyElements(normalized, scales, normalized);
    ScaleAndBias(frames, out);
  }

  // With n normalised and g its derivative: in_diff = scale * (g - mean(g) - n * mean(g * n)).
  void Backward(const BackwardArgs& args, ComponentPass& pass) const override {
    auto& memory = pass.Saved<Memory>();
    ScaleAndBiasBackward(memory.normalized, args);
    if (args.in_diff.Empty()) return;
    const MatrixView diff = bands_.Places(args.in_diff);
    if (memory.by_batch) {
      const ConstMatrixView normalized = bands_.Places(memory.normalized.View());
      const MatrixView along = memory.places.ResizeLike(diff);
      MultiplyElements(normalized, ColumnMeans(diff, normalized, memory.means), along);
      AddScaled(1, diff, -1, ColumnMeans(diff, {}, memory.means), diff);
      AddScaled(1, diff, -1, along, diff);
    }
    MultiplyElements(diff, memory.scales, diff);
  }

  float momentum_ = 0.1F;
  Parameter mean_;
  Parameter variance_;
};

}  // namespace linnet::components
