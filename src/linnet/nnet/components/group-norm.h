#pragma once

#include "linnet/matrix/ops/gather.h"
#include "linnet/matrix/ops/sequences.h"
#include "linnet/nnet/components/normalization.h"

namespace linnet::components {

/// Standardises each group of channels over all the frames and bands of a sequence, as PyTorch's
/// GroupNorm does.
class GroupNorm final : public ComponentImpl<GroupNorm, NormLayer> {
 public:
  bool LooksAcrossFrames() const override { return true; }
  Fusion GetFusion() const override { return {.takes_epilogue = true}; }
  FrameContext GetContext() const override { return {.whole = true}; }

  void Describe(Fields& fields) override {
    fields.Option("<Groups>", &groups_, "equal blocks of channels", Fields::Use::kRequired);
    ListNormOptions(fields, /*has_bias=*/true);
    fields.EndOptions();
    Require(groups_ >= 1 && Channels() % groups_ == 0,
            "found <Groups> {}, expected a divisor of the {} channels", groups_, Channels());
    ListScaleAndBias(fields, /*has_bias=*/true);
  }

 private:
  using enum kernels::Spreading;

  struct Memory {
    MatrixBuffer means, scales;       // For each sequence and column.
    MatrixBuffer diff_means, groups;  // Work space.
  };

  void Prepare(Device device, DataType /*type*/) override {
    const int channels = Channels();
    const int width = channels / groups_;
    const auto member = [=](int group, int k) {
      return k / width * channels + group * width + k % width;
    };
    columns_ = ColumnGroups(groups_, InputDim() / groups_, InputDim(), member, device);
  }

  /// For each sequence and column, the mean of a * b over that column's group.
  MatrixView GroupMeans(const SequencePools& pools, ConstMatrixView a, ConstMatrixView b,
                        MatrixBuffer& out, Memory& memory) const {
    const MatrixView means = out.Resize(pools.pooled.NumRows(), InputDim(), a);
    pools.Reduce(SequencePools::Reduction::kMean, a, b, means);
    const MatrixView groups = memory.groups.Resize(means.NumRows(), groups_, a);
    columns_.Sum(means, static_cast<double>(groups_) / InputDim(), groups);
    columns_.SumBackward(groups, 1, means);
    return means;
  }

  void Forward(ConstMatrixView in, MatrixView out, ComponentPass& pass) const override {
    auto& memory = pass.Saved<Memory>();
    const SequenceLayout pooled = pass.layout.Mapped(FrameMap::Pooled());
    const SequencePools pools{pass.layout, pooled};
    pools.Spread(kSubtract, in, GroupMeans(pools, in, {}, memory.means, memory), out);
    const MatrixView scales = GroupMeans(pools, out, out, memory.scales, memory);
    ScaleAndShift(scales, 1, epsilon_, scales);
    Activate(Activation::Power(-0.5F), scales, scales);
    // A few rows at a time, which stay in the cache through these steps.
    const int at_once = RowsAtOnce(out.GetDevice(), InputDim());
    for (int index = 0; const auto [first_row, length, stream] : pass.layout.Sequences()) {
      const int row_of_scales = pooled.Sequences()[index++].first_row;
      for (int first = first_row; first < first_row + length; first += at_once) {
        const MatrixView rows = out.Rows(first, std::min(at_once, first_row + length - first));
        MultiplyElements(rows, scales.Rows(row_of_scales, 1), rows);
        ScaleAndBias(rows, rows);
        pass.epilogue.Apply(rows, first);
      }
    }
  }

  // With n normalised and g its derivative: in_diff = scale * (g - mean(g) - n * mean(g * n)).
  void Backward(const BackwardArgs& args, ComponentPass& pass) const override {
    auto& memory = pass.Saved<Memory>();
    const SequenceLayout pooled = pass.layout.Mapped(FrameMap::Pooled());
    const SequencePools pools{pass.layout, pooled};
    // Not kept, because over raw samples it is among a network's largest values.
    const MatrixView normalized = pass.Scratch<MatrixBuffer>().ResizeLike(args.in);
    pools.Spread(kSubtract, args.in, memory.means, normalized);
    pools.Spread(kMultiply, normalized, memory.scales, normalized);
    ScaleAndBiasBackward(normalized, args);
    const MatrixView diff = args.in_diff;
    if (diff.Empty()) return;
    const MatrixView along = normalized;
    pools.Spread(kMultiply, normalized,
                 GroupMeans(pools, diff, normalized, memory.diff_means, memory), along);
    pools.Spread(kSubtract, diff, GroupMeans(pools, diff, {}, memory.diff_means, memory), diff);
    AddScaled(1, diff, -1, along, diff);
    pools.Spread(kMultiply, diff, memory.scales, diff);
  }

  int groups_ = 1;
  ColumnGroups columns_;
};

}  // namespace linnet::components
