#pragma once

#include "linnet/nnet/pass-plan.h"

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
  /// `frames`. After the `last` chunk, which may be empty, the stream is spent.
  ConstMatrixView Accept(ConstMatrixView frames, bool last);

 private:
  ConstMatrixView NoRows(int cols) const;

  const Nnet& nnet_;
  PassPlan plan_;
  std::unique_ptr<StreamCommons> commons_;
  std::vector<std::unique_ptr<ComponentStream>> streams_;  // Of each step.
  MatrixBuffer moved_input_;
  std::vector<ConstMatrixView> values_;  // The new rows of each.
};

}  // namespace linnet
