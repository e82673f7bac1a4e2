#pragma once

#include <array>
#include <vector>

#include "linnet/nnet/nnet.h"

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

  /// `in` may be on any device, and must last until Backward. The result lasts until the next call.
  ConstMatrixView Forward(ConstMatrixView in, const SequenceLayout& layout);

  /// Adds to the gradients that `gradients` holds, and sets `in_diff` unless it is empty.
  void Backward(ConstMatrixView out_diff, Gradients& gradients, MatrixView in_diff = {});

 private:
  ConstMatrixView Propagate(int index, ConstMatrixView in, const SequenceLayout& layout);
  int FirstTrained(Gradients& gradients);

  const Nnet* nnet_;
  PassOptions options_;
  int skipped_;
  uint64_t seed_ = 0;
  std::vector<ComponentPass> passes_;
  std::list<std::any> shared_;
  ConstMatrixView input_;
  MatrixBuffer moved_input_;
  std::vector<MatrixBuffer> outputs_;  // Without a backward pass, two that take turns.
  std::array<MatrixBuffer, 2> diffs_;
  std::vector<std::vector<const Parameter*>> parameters_;  // Of each component.
};

}  // namespace linnet
