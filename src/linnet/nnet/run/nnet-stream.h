#pragma once

#include "linnet/nnet/run/nnet-pass.h"
#include "linnet/nnet/run/stream-state.h"

namespace linnet {

class SharedSteps;
struct StreamMemory;

/// Runs one utterance through a network in chunks of any size, with the result of one pass.
///
/// Each output is computed once, as soon as the frames that it depends on have come in. A component
/// that needs the whole utterance holds all its input back until the end.
class NnetStream {
 public:
  enum class Rows : uint8_t { kFrames, kTokens };

  /// The network must outlive this.
  explicit NnetStream(const Nnet& nnet, Rows rows = Rows::kFrames);
  ~NnetStream();

  /// Returns the outputs that are now known, which last until the next call, and no longer than
  /// `frames`. After the `last` chunk, which may be empty, the next starts another utterance.
  ConstMatrixView Accept(ConstMatrixView frames, bool last) { return Accept(frames, last, state_); }
  /// The same with a state that the caller owns, so that it can fork an utterance by copying that.
  ConstMatrixView Accept(ConstMatrixView frames, bool last, NnetState& state);

  /// For a decoder: a state before its first token, with what it needs of the encoder's output.
  NnetState StartDecoding(ConstMatrixView encoded);

  /// Accept, without an end, for several streams of one network. Each of `rows` is replaced by its
  /// stream's outputs, which last until the next call of any of them. Steps that need no history,
  /// or only recurrent state, are computed for all at once.
  static void AcceptTogether(std::span<NnetStream* const> streams, std::span<ConstMatrixView> rows);
  /// The same with a state for each that the caller owns.
  static void AcceptTogether(std::span<NnetStream* const> streams, std::span<ConstMatrixView> rows,
                             std::span<NnetState* const> states);

  /// Drops the utterance that is under way, and keeps the memory.
  void Restart() { state_ = {}; }

 private:
  void Start(NnetState& state);
  /// Checks the frames, and gives them as the network takes them.
  ConstMatrixView Admit(ConstMatrixView frames, bool last, NnetState& state);
  void RunStep(size_t index, bool last, NnetState& state);
  ConstMatrixView AcceptPiece(ConstMatrixView frames, bool last, NnetState& state);
  ConstMatrixView NoRows(int cols) const;

  const Nnet& nnet_;
  Rows rows_;
  PassPlan plan_;
  std::unique_ptr<StreamMemory> memory_;
  std::vector<std::unique_ptr<ComponentStream>> streams_;  // Of each step, made when first needed.
  NnetState state_;
  int piece_rows_;  // A longer chunk is cut, so that its activations stay in the cache.
  MatrixBuffer joined_pieces_;
  std::optional<NnetPass> whole_;        // For an utterance that comes at once, and cannot be cut.
  std::unique_ptr<SharedSteps> shared_;  // For AcceptTogether, in the first of its streams.
  MatrixBuffer moved_input_;
  std::vector<ConstMatrixView> values_;  // The new rows of each.
};

}  // namespace linnet
