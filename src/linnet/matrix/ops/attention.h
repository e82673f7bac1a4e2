#pragma once

#include "linnet/base/function-ref.h"
#include "linnet/matrix/ops/products.h"
#include "linnet/matrix/sequence-layout.h"

namespace linnet {

struct AttentionShape {
  /// More frames than any sequence has.
  static constexpr int kUnlimited = 1 << 30;

  int heads;
  int past;            // The frames before its own that a query sees.
  int future;          // And after.
  double scale;        // Of the scores.
  double rotary_base;  // 0 for no rotary positions.
};

/// Multi-head attention (Vaswani et al., 2017), with its work space. A row of the input is a query,
/// a key and a value, each with its heads side by side.
///
/// Each head of each sequence becomes a dense *slice*, so that many can be one stacked product.
/// Scores exist for one block of queries at a time.
class Attention {
 public:
  /// The weights of blocks with few keys, in order. The backward pass computes the others again, so
  /// that memory does not grow with the square of the length.
  struct KeptWeights {
    std::vector<MatrixBuffer> blocks;
    size_t next = 0;
  };

  /// `kept` is null if no backward pass follows.
  void Forward(const AttentionShape& shape, const Framing& framing, ConstMatrixView in,
               KeptWeights* kept, MatrixView out);
  void Backward(const AttentionShape& shape, const SequenceLayout& layout, ConstMatrixView in,
                KeptWeights& kept, ConstMatrixView out_diff, MatrixView in_diff);

 private:
  class Group;

  /// The cosines and sines for at least this many positions. Empty without rotary positions.
  ConstMatrixView Rotations(const AttentionShape& shape, int positions, int head_dim,
                            ConstMatrixView like);
  void ForEachGroup(const AttentionShape& shape, const Framing& framing, ConstMatrixView in,
                    FunctionRef<void(Group&)> work);

  // As stacks of slices.
  MatrixBuffer queries_, keys_, values_, outputs_;
  MatrixBuffer queries_diff_, keys_diff_, values_diff_;
  MatrixBuffer weights_, weights_diff_;
  MatrixBuffer rotations_;
  double rotary_base_ = 0;
};

}  // namespace linnet
