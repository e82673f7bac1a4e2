#pragma once

#include <numeric>

#include "linnet/base/text.h"
#include "linnet/matrix/ops/basic.h"
#include "linnet/nnet/component.h"

namespace linnet::components {

/// A softmax for each block of columns, as a network with several tasks has.
class BlockSoftmax final : public ComponentImpl<BlockSoftmax> {
 public:
  Traits GetTraits() const override {
    return {.output = OutputKind::kBlockProbabilities, .is_kaldi_softmax = true};
  }

  void Describe(Fields& fields) override {
    std::string listed;
    fields.Option("<BlockDims>", &listed, "the blocks' sizes, such as `2:3`",
                  Fields::Use::kPrototypeRequired);
    fields.EndOptions();
    if (fields.Starting() != nullptr) sizes_ = ParseInts(listed, ",:");
    fields.Value("block_dims", &sizes_);
    for (const int size : sizes_) RequireDim("a block", size);
    RequireEqualDims();
    DeriveOutputDim(std::accumulate(sizes_.begin(), sizes_.end(), int64_t{0}),
                    "the sum of the blocks");
  }

 private:
  struct Memory {
    MatrixBuffer minus_ones;
    MatrixBuffer sums;
  };

  void Forward(ConstMatrixView in, MatrixView out, ComponentPass& /*pass*/) const override {
    for (int first = 0; const int size : sizes_) {
      Activate(BasicActivation::kSoftmax, in.Cols(first, size), out.Cols(first, size));
      first += size;
    }
  }

  void Backward(const BackwardArgs& args, ComponentPass& pass) const override {
    if (args.in_diff.Empty()) return;
    for (int first = 0; const int size : sizes_) {
      const ConstMatrixView out = args.out.Cols(first, size);
      const ConstMatrixView out_diff = args.out_diff.Cols(first, size);
      const MatrixView in_diff = args.in_diff.Cols(first, size);
      first += size;
      if (!pass.options.kaldi_habits) {
        ActivateBackward(BasicActivation::kSoftmax, out, out_diff, in_diff);
        continue;
      }
      // The loss gave e = w * (y - t). Then e - y * sum(e) is e in a block that has a target, and
      // zero in one that has none.
      auto& [minus_ones, sums] = pass.Saved<Memory>();
      Fill(-1, minus_ones.Resize(1, size, out));
      RowDots(out_diff, minus_ones, sums.Resize(out.NumRows(), 1, out));
      Copy(out_diff, in_diff);
      ScaleRows(out, sums, in_diff, Write::kAdd);
    }
  }

  std::vector<int> sizes_;
};

}  // namespace linnet::components
