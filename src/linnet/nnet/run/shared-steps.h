#pragma once

#include <span>

#include "linnet/nnet/run/pass-plan.h"
#include "linnet/nnet/run/stream-state.h"
#include "linnet/rnn/recurrent-pass.h"

namespace linnet {

/// Runs a step of many streams as one batch, so that its weights are read once for them all.
class SharedSteps {
 public:
  /// Both must outlive this.
  SharedSteps(const Nnet& nnet, const PassPlan& plan);

  /// Whether the step keeps no rows, and no state but perhaps a RecurrentState.
  bool CanShare(size_t step) const { return can_share_[step]; }

  /// Replaces each stream's rows with its outputs, which last until this step runs again.
  void Run(size_t step, std::span<ConstMatrixView> rows, std::span<StreamState* const> states);

 private:
  const Component& ComponentOf(size_t step) const {
    return nnet_.GetComponent(plan_.steps[step].component);
  }
  ConstMatrixView Joined(std::span<const ConstMatrixView> rows, int total);

  const Nnet& nnet_;
  const PassPlan& plan_;
  std::vector<ComponentPass> passes_;
  std::vector<MatrixBuffer> outputs_;
  std::vector<bool> can_share_;
  ObjectsByType scratch_;
  std::vector<RecurrentState*> recurrent_states_;  // Of each stream, in the step that is running.
  MatrixBuffer joined_;
  std::vector<int> lengths_;
  SequenceLayout layout_;  // Of those lengths.
};

}  // namespace linnet
