#include "linnet/nnet/run/nnet-stream.h"

#include <algorithm>

#include "linnet/matrix/backend.h"
#include "linnet/matrix/ops/windows.h"
#include "linnet/nnet/run/shared-steps.h"
#include "linnet/nnet/run/step-streams.h"

namespace linnet {
namespace {

int PieceRows(const Nnet& nnet) {
  constexpr int64_t kFewestAtAnyRate = 24;  // Fewer rows would not pay for reading the weights.
  int64_t values_per_frame = 1;
  int64_t coarsest = 1;
  for (int index = 0; index < nnet.NumComponents(); ++index) {
    const int64_t stride = nnet.GetLinks().MapBefore(index + 1).stride;
    values_per_frame = std::max(values_per_frame, nnet.GetComponent(index).OutputDim() / stride);
    coarsest = std::max(coarsest, stride);
  }
  return static_cast<int>(std::clamp<int64_t>(
      kFewestAtAnyRate * coarsest, RowsAtOnce(nnet.GetDevice(), static_cast<int>(values_per_frame)),
      1 << 29));
}

}  // namespace

// A sum cannot join the product before it, because its branches may come at different times.
NnetStream::NnetStream(const Nnet& nnet, Rows rows)
    : nnet_(nnet),
      rows_(rows),
      plan_(nnet, 0, nnet.NumComponents(), PassPlan::Merging::kActivations),
      memory_(std::make_unique<StreamMemory>(plan_)),
      piece_rows_(PieceRows(nnet)),
      values_(plan_.NumValues()) {}

void NnetStream::Start(NnetState& state) {
  for (size_t step = streams_.size(); step < plan_.steps.size(); ++step) {
    const Component& component = nnet_.GetComponent(plan_.steps[step].component);
    auto stream = rows_ == Rows::kTokens ? component.NewTokenStream() : nullptr;
    streams_.push_back(stream ? std::move(stream) : NewStepStream(nnet_, plan_, step, *memory_));
  }
  state.steps.resize(plan_.steps.size());
}

NnetStream::~NnetStream() = default;

ConstMatrixView NnetStream::NoRows(int cols) const {
  return {nullptr, 0, cols, cols, nnet_.Type(), nnet_.GetDevice()};
}

ConstMatrixView NnetStream::Admit(ConstMatrixView frames, bool last, NnetState& state) {
  if (frames.NumRows() == 0) frames = NoRows(nnet_.InputDim());
  Require(nnet_.Empty() || frames.NumCols() == nnet_.InputDim(),
          "found {} input columns, expected {}", frames.NumCols(), nnet_.InputDim());
  if (frames.GetDevice() != nnet_.GetDevice() || frames.Type() != nnet_.Type() || !frames.IsDense())
    frames = moved_input_.Assign(frames, nnet_.Type(), nnet_.GetDevice());
  // Not before now, because the last outputs may lie in a step's own memory.
  if (state.ended) state.steps.clear();
  state.ended = last;
  return frames;
}

ConstMatrixView NnetStream::Accept(ConstMatrixView frames, bool last, NnetState& state) {
  frames = Admit(frames, last, state);
  if (state.steps.empty() && nnet_.GetContext().whole) {
    if (frames.NumRows() == 0) return NoRows(nnet_.OutputDim());
    if (last && !whole_) whole_.emplace(nnet_);
    if (last) return whole_->Forward(frames, memory_->Layout(frames.NumRows()));
  }
  Start(state);
  if (frames.NumRows() <= 2 * piece_rows_ || nnet_.Empty()) return AcceptPiece(frames, last, state);
  joined_pieces_.Resize(0, nnet_.OutputDim(), frames);
  for (int first = 0, count = 0; first < frames.NumRows(); first += count) {
    count = std::min(piece_rows_, frames.NumRows() - first);
    const bool ends = last && first + count == frames.NumRows();
    joined_pieces_.AppendRows(AcceptPiece(frames.Rows(first, count), ends, state));
  }
  return joined_pieces_;
}

NnetState NnetStream::StartDecoding(ConstMatrixView encoded) {
  NnetState state;
  values_[plan_.EncoderValue()] = encoded;
  Accept({}, /*last=*/false, state);
  values_[plan_.EncoderValue()] = {};
  return state;
}

void NnetStream::RunStep(size_t index, bool last, NnetState& state) {
  const PassPlan::Step& step = plan_.steps[index];
  const Component& component = nnet_.GetComponent(step.component);
  try {
    const ConstMatrixView named =
        step.named != PassPlan::kNone ? values_[step.named] : ConstMatrixView();
    const ConstMatrixView out =
        streams_[index]->Accept(values_[step.in], named, last, state.steps[index]);
    values_[index + 1] = out.NumRows() > 0 ? out : NoRows(component.OutputDim());
  } catch (Error& error) {
    error.AddContext(ComponentLabel(step.component, component.Marker()));
    throw;
  }
}

ConstMatrixView NnetStream::AcceptPiece(ConstMatrixView frames, bool last, NnetState& state) {
  values_[0] = frames;
  nnet_.GetDevice().GetBackend().RunTogether([&] {
    for (size_t index = 0; index < streams_.size(); ++index) RunStep(index, last, state);
  });
  return values_[plan_.result];
}

void NnetStream::AcceptTogether(std::span<NnetStream* const> streams,
                                std::span<ConstMatrixView> rows) {
  std::vector<NnetState*> states(streams.size());
  std::ranges::transform(streams, states.begin(), [](NnetStream* each) { return &each->state_; });
  AcceptTogether(streams, rows, states);
}

void NnetStream::AcceptTogether(std::span<NnetStream* const> streams,
                                std::span<ConstMatrixView> rows,
                                std::span<NnetState* const> states) {
  NnetStream& first = *streams.front();
  if (!first.shared_) first.shared_ = std::make_unique<SharedSteps>(first.nnet_, first.plan_);
  const size_t count = streams.size();
  for (size_t index = 0; index < count; ++index) {
    NnetStream& stream = *streams[index];
    stream.values_[0] = stream.Admit(rows[index], /*last=*/false, *states[index]);
    stream.Start(*states[index]);
  }
  std::vector<StreamState*> step_states(count);
  for (size_t step = 0; step < first.plan_.steps.size(); ++step) {
    if (!first.shared_->CanShare(step)) {
      for (size_t index = 0; index < count; ++index)
        streams[index]->RunStep(step, /*last=*/false, *states[index]);
      continue;
    }
    for (size_t index = 0; index < count; ++index) {
      rows[index] = streams[index]->values_[first.plan_.steps[step].in];
      step_states[index] = &states[index]->steps[step];
    }
    first.shared_->Run(step, rows, step_states);
    for (size_t index = 0; index < count; ++index) streams[index]->values_[step + 1] = rows[index];
  }
  for (size_t index = 0; index < count; ++index)
    rows[index] = streams[index]->values_[first.plan_.result];
}

}  // namespace linnet
