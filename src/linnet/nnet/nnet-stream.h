#pragma once

#include "linnet/nnet/nnet-pass.h"

namespace linnet {

struct StreamCommons;

/// Runs one utterance through a network in chunks of any size, with the result of one pass.
///
/// Each output is computed once, as soon as the frames that it depends on have come in. A component
/// that needs the whole utterance holds all its input back until the end.
class NnetStream {
 public:
  /// The network must outlive this.
  explicit NnetStream(const Nnet& nnet);
  ~NnetStream();

  /// Returns the outputs that are now known, which last until the next call, and no longer than
  /// `frames`. After the `last` chunk, which may be empty, the next starts another utterance.
  ConstMatrixView Accept(ConstMatrixView frames, bool last);

  /// Drops the utterance that is under way, and keeps the memory.
  void Restart() { streams_.clear(); }

 private:
  void Start();
  ConstMatrixView AcceptPiece(ConstMatrixView frames, bool last);
  ConstMatrixView NoRows(int cols) const;

  const Nnet& nnet_;
  PassPlan plan_;
  std::unique_ptr<StreamCommons> commons_;
  std::vector<std::unique_ptr<ComponentStream>> streams_;  // Of each step; none between utterances.
  bool ended_ = false;
  int piece_rows_;  // A longer chunk is cut, so that its activations stay in the cache.
  MatrixBuffer joined_pieces_;
  std::optional<NnetPass> whole_;  // For an utterance that comes at once, and cannot be cut.
  MatrixBuffer moved_input_;
  std::vector<ConstMatrixView> values_;  // The new rows of each.
};

}  // namespace linnet
