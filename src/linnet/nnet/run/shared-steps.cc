#include "linnet/nnet/run/shared-steps.h"

#include <algorithm>
#include <numeric>

#include "linnet/matrix/ops/basic.h"
#include "linnet/nnet/run/step-streams.h"

namespace linnet {
namespace {

using StatePart = MatrixBuffer RecurrentState::*;

/// An empty matrix stands for zeros, in each stream and in the batch.
void GatherState(std::span<RecurrentState* const> states, StatePart part, RecurrentState& batch) {
  const auto started = std::ranges::find_if(
      states, [&](RecurrentState* state) { return (state->*part).NumRows() > 0; });
  if (started == states.end()) {
    batch.*part = MatrixBuffer();
    return;
  }
  const ConstMatrixView like = (*started)->*part;
  const MatrixView all =
      (batch.*part).Resize(static_cast<int>(states.size()), like.NumCols(), like);
  for (int row = 0; const RecurrentState* state : states) {
    const MatrixView own = all.Rows(row++, 1);
    if ((state->*part).NumRows() > 0) {
      Copy(state->*part, own);
    } else {
      SetZero(own);
    }
  }
}

void ScatterState(const RecurrentState& batch, StatePart part,
                  std::span<RecurrentState* const> states) {
  for (int row = 0; row < (batch.*part).NumRows(); ++row)
    (states[row]->*part).Assign((batch.*part).View().Rows(row, 1));
}

}  // namespace

SharedSteps::SharedSteps(const Nnet& nnet, const PassPlan& plan)
    : nnet_(nnet), plan_(plan), outputs_(plan.steps.size()) {
  for (const PassPlan::Step& step : plan.steps) {
    ComponentPass& pass = passes_.emplace_back(PassOptions{.carry_state = true});
    pass.shared = &scratch_;
    pass.epilogue.activation = step.activation;
    const Component& component = nnet.GetComponent(step.component);
    const bool state_fits = !component.IsRecurrent() || component.GetTraits().has_recurrent_state;
    can_share_.push_back(HistoryOf(nnet, step) == History::kNone && state_fits);
  }
}

ConstMatrixView SharedSteps::Joined(std::span<const ConstMatrixView> rows, int total) {
  // The outputs of a shared step lie together already.
  const ConstMatrixView first = rows.front();
  const int64_t row_bytes = int64_t{first.NumCols()} * SizeOf(first.Type());
  const auto are_apart = [&](ConstMatrixView a, ConstMatrixView b) {
    return !a.IsDense() || !b.IsDense() || a.Data() + a.NumRows() * row_bytes != b.Data();
  };
  if (first.IsDense() && std::ranges::adjacent_find(rows, are_apart) == rows.end())
    return {first.Data(), total, first.NumCols(), first.NumCols(), first.Type(), first.GetDevice()};
  const MatrixView all = joined_.Resize(total, first.NumCols(), first);
  for (int row = 0; const ConstMatrixView own : rows) {
    if (own.NumRows() > 0) Copy(own, all.Rows(row, own.NumRows()));
    row += own.NumRows();
  }
  return all;
}

void SharedSteps::Run(size_t step, std::span<ConstMatrixView> rows,
                      std::span<StreamState* const> states) {
  if (!std::ranges::equal(lengths_, rows, {}, {}, &ConstMatrixView::NumRows)) {
    lengths_.resize(rows.size());
    std::ranges::transform(rows, lengths_.begin(), &ConstMatrixView::NumRows);
    layout_ = SequenceLayout(lengths_);
  }
  const int total = std::reduce(lengths_.begin(), lengths_.end());
  MatrixBuffer& out = outputs_[step];
  if (total == 0) {
    std::ranges::fill(rows, out.Resize(0, ComponentOf(step).OutputDim(), rows.front()));
    return;
  }
  ComponentPass& pass = passes_[step];
  pass.layout = layout_;
  constexpr std::array kParts = {&RecurrentState::output, &RecurrentState::cell};
  recurrent_states_.clear();
  if (ComponentOf(step).GetTraits().has_recurrent_state) {
    for (StreamState* state : states)
      recurrent_states_.push_back(&state->carried.Get<RecurrentState>());
  }
  auto& batch = pass.State<RecurrentState>();
  for (const StatePart part : kParts) GatherState(recurrent_states_, part, batch);
  ComponentOf(step).Propagate(Joined(rows, total), out, pass);
  for (const StatePart part : kParts) ScatterState(batch, part, recurrent_states_);
  for (int row = 0; ConstMatrixView & own : rows) {
    own = out.View().Rows(row, own.NumRows());
    row += own.NumRows();
  }
}

}  // namespace linnet
