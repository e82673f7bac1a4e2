#pragma once

#include <list>

#include "linnet/nnet/nnet-pass.h"

namespace linnet {

/// Runs one utterance through a network in chunks of any size, with the result of one pass.
///
/// A frame comes out once the frames that it depends on have come in. A component that needs the
/// whole utterance holds all its input back until the end.
class NnetStream {
 public:
  /// The network must outlive this.
  explicit NnetStream(const Nnet& nnet);

  /// Returns the outputs that are now known, which last until the next call. After the `last`
  /// chunk, which may be empty, the stream is spent.
  ConstMatrixView Accept(ConstMatrixView frames, bool last);

 private:
  /// One component that looks at neighbouring frames, or a run of those that do not.
  struct Stage {
    NnetPass pass;
    Reach reach;
    SequenceLayout layout;
    MatrixBuffer held;  // Inputs: the past that is still needed, then those that wait.
    MatrixBuffer spare;
    int done = 0;  // Rows of `held` whose output has been given.

    ConstMatrixView Run(ConstMatrixView in);
    ConstMatrixView RunWithNeighbours(ConstMatrixView in, bool last);
  };

  const Nnet& nnet_;
  std::list<Stage> stages_;
};

}  // namespace linnet
