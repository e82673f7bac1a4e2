#pragma once

#include <span>
#include <vector>

#include "linnet/nnet/run/pass-plan.h"

namespace linnet {

/// The activations, masks and recurrent state of one user of a network, which must outlive it and
/// keep its components. It holds its memory from one batch to the next.
class NnetPass {
 public:
  /// Leaves out the last `omitted` components, as a loss on logits leaves out the softmax, and
  /// the first `skipped`.
  explicit NnetPass(const Nnet& nnet, PassOptions options = {}, int omitted = 0, int skipped = 0);

  /// Chooses the next batch's dropout masks. Each batch moves on to new ones by itself.
  void SetSeed(uint64_t seed) { seed_ = seed; }
  /// From now on, adds each component's seconds to its place in the list, which slows a GPU down. A
  /// component that has joined the product before it counts there.
  void TimeComponents(std::span<double> seconds) { seconds_ = seconds; }

  /// `in` may be on any device, and must last until Backward and for as long as the result is used.
  /// The result lasts until the next call.
  ConstMatrixView Forward(ConstMatrixView in, const SequenceLayout& layout);
  /// For a decoder, before Forward: a sequence for each of the input's. It must last as `in` does.
  void SetEncoderOutput(ConstMatrixView rows, const SequenceLayout& layout);
  /// Of the last result.
  const SequenceLayout& OutputLayout() const { return LayoutOf(plan_.result); }

  /// Adds to the gradients that `gradients` holds, and sets the two others unless they are empty.
  void Backward(ConstMatrixView out_diff, Gradients& gradients, MatrixView in_diff = {},
                MatrixView encoder_diff = {});

 private:
  /// The derivative at a value, as far as its readers have passed it back.
  struct Diff {
    bool wanted = false;
    bool begun = false;
    int buffer = PassPlan::kNone;  // None for the caller's.
    ConstMatrixView rows;
  };

  const SequenceLayout& LayoutOf(int value) const {
    if (value == plan_.EncoderValue()) return encoder_layout_;
    return value == 0 ? layout_ : passes_[value - 1].out_layout;
  }
  void Propagate(int index);
  void FindWantedDiffs(const Gradients& gradients, bool of_input, bool of_encoder);
  void Backpropagate(int index, Gradients& gradients);
  /// Room for one reader's part of the derivative. Empty if that is not wanted.
  Diff NewPart(int value);
  MatrixView RowsOf(const Diff& part);
  void AddPart(int value, const Diff& part);
  void Release(const Diff& diff);

  const Nnet* nnet_;
  PassOptions options_;
  int skipped_;
  PassPlan plan_;
  uint64_t seed_ = 0;
  std::span<double> seconds_;
  std::vector<ComponentPass> passes_;  // Of each step.
  ObjectsByType shared_;

  SequenceLayout layout_;
  SequenceLayout encoder_layout_;
  MatrixBuffer moved_input_;
  std::vector<int> buffer_of_step_;
  std::vector<MatrixBuffer> buffers_;
  std::vector<ConstMatrixView> values_;

  std::vector<std::vector<const Parameter*>> parameters_;  // Of each step.
  std::vector<Diff> diffs_;                                // Of each value.
  MatrixBuffer dense_out_diff_;
  std::vector<MatrixBuffer> diff_buffers_;
  std::vector<int> idle_diff_buffers_;
};

}  // namespace linnet
