#pragma once

#include <span>

#include "linnet/nnet/run/pass-plan.h"
#include "linnet/rnn/recurrent-pass.h"

namespace linnet {

/// Runs a step of many streams as one batch, so that its weights are read once for them all.
class SharedSteps {
 public:
  /// Both must outlive this.
  SharedSteps(const Nnet& nnet, const PassPlan& plan);

  /// Of a step that keeps no history of frames: whether it has no state, or only a RecurrentState.
  bool CanShare(size_t step) const { return HasState(step) || !ComponentOf(step).IsRecurrent(); }
  bool HasState(size_t step) const;

  /// Replaces each stream's rows with its outputs, which last until this step runs again.
  void Run(size_t step, std::span<ConstMatrixView> rows, std::span<RecurrentState* const> states);

 private:
  const Component& ComponentOf(size_t step) const {
    return nnet_.GetComponent(plan_.steps[step].component);
  }
  ConstMatrixView Joined(std::span<const ConstMatrixView> rows, int total);

  const Nnet& nnet_;
  const PassPlan& plan_;
  std::vector<ComponentPass> passes_;
  std::vector<MatrixBuffer> outputs_;
  std::list<std::any> scratch_;
  MatrixBuffer joined_;
  std::vector<int> lengths_;
  SequenceLayout layout_;  // Of those lengths.
};

}  // namespace linnet
