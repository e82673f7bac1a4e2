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
  /// Unless it is 0, the queries come in chunks of this many, from the first on. All those of a
  /// chunk see the same keys: `past` counts from its first, and `future` from its last.
  int chunk = 0;
};

/// Each has its heads side by side. The keys follow the layout of a Framing's input, and the
/// queries that of its output.
template <typename View>
struct AttentionRows {
  /// From rows that have a query, a key and a value.
  static AttentionRows Thirds(View rows) {
    const int width = rows.NumCols() / 3;
    return {rows.Cols(0, width), rows.Cols(width, width), rows.Cols(2 * width, width)};
  }

  View queries;
  View keys;
  View values;
  // For relative positions (Dai et al., 2019), and otherwise empty. A score gains the product of a
  // second query and the row for how far the key lies after it. The middle row is for 0.
  View position_queries;
  View distances;
};

/// Multi-head attention (Vaswani et al., 2017), with its work space.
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

  using Inputs = AttentionRows<ConstMatrixView>;
  using Diffs = AttentionRows<MatrixView>;

  /// How many rows of `distances` these sequences need on each side of the middle one.
  static int GreatestDistance(const SequenceLayout& layout, ConstMatrixView like);

  /// `kept` is null if no backward pass follows. A query without keys gives zeros.
  void Forward(const AttentionShape& shape, const Framing& framing, const Inputs& in,
               KeptWeights* kept, MatrixView out);
  /// Sets all of `diffs`.
  void Backward(const AttentionShape& shape, const Framing& framing, const Inputs& in,
                KeptWeights& kept, ConstMatrixView out_diff, const Diffs& diffs);

 private:
  class Group;

  /// The cosines and sines for at least this many positions. Empty without rotary positions.
  ConstMatrixView Rotations(const AttentionShape& shape, int positions, int head_dim,
                            ConstMatrixView like);
  void ForEachGroup(const AttentionShape& shape, const Framing& framing, const Inputs& in,
                    FunctionRef<void(Group&)> work);

  // As stacks of slices.
  MatrixBuffer queries_, keys_, values_, outputs_;
  MatrixBuffer queries_diff_, keys_diff_, values_diff_;
  MatrixBuffer position_queries_, position_queries_diff_;
  MatrixBuffer weights_, weights_diff_;
  MatrixBuffer distance_scores_;  // Of one slice.
  MatrixBuffer rotations_;
  double rotary_base_ = 0;
};

}  // namespace linnet
