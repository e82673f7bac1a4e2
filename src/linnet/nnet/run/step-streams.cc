#include "linnet/nnet/run/step-streams.h"

#include <algorithm>

namespace linnet {
namespace {

class StepStream : public ComponentStream {
 public:
  StepStream(const Component& component, const PassPlan::Step& step, StreamMemory& memory,
             MatrixBuffer& out)
      : component_(component), memory_(memory), pass_({.carry_state = true}), out_(out) {
    pass_.shared = &memory.scratch;
    pass_.epilogue.activation = step.activation;
  }

 protected:
  const Component& component_;
  StreamMemory& memory_;
  ComponentPass pass_;
  MatrixBuffer& out_;
};

/// For History::kNone.
class FrameStream final : public StepStream {
 public:
  using StepStream::StepStream;

  ConstMatrixView Accept(ConstMatrixView in, ConstMatrixView /*named*/, bool /*last*/,
                         StreamState& state) override {
    if (in.NumRows() == 0) return {};
    pass_.carried = &state.carried;
    pass_.layout = memory_.Layout(in.NumRows());
    component_.Propagate(in, out_, pass_);
    return out_;
  }
};

/// For History::kWindow.
class WindowStream final : public StepStream {
 public:
  using StepStream::StepStream;

  ConstMatrixView Accept(ConstMatrixView in, ConstMatrixView /*named*/, bool last,
                         StreamState& state) override {
    pass_.carried = &state.carried;
    RowQueue& history = state.input;
    history.Expect(expected_rows_);
    if (in.NumRows() > 0) history.Push(component_.ToHistory(in, pass_));
    const int64_t received = state.rows_dropped + history.NumRows();
    const int64_t known = last ? map_.Rows(received) : CompleteWindows(received);
    const auto count = static_cast<int>(known - state.rows_given);
    if (count > 0) {
      pass_.layout = memory_.Layout(history.NumRows());
      pass_.out_layout = memory_.Layout(count);
      pass_.origin = static_cast<int>(state.rows_given * map_.stride - state.rows_dropped);
      out_.Resize(count, component_.OutputDim(), history.Rows());
      component_.ForwardFromHistory(history.Rows(), out_, pass_);
      state.rows_given = known;
    }
    const int64_t first_needed =
        std::clamp(state.rows_given * map_.stride - context_.past, state.rows_dropped, received);
    history.Drop(static_cast<int>(first_needed - state.rows_dropped));
    state.rows_dropped = first_needed;
    return count > 0 ? out_.View() : ConstMatrixView();
  }

 private:
  static constexpr int64_t kMostExpected = 1024;

  int64_t CompleteWindows(int64_t frames) const {
    if (const int64_t chunk = context_.rest_of_chunk + 1; chunk > 1) return frames / chunk * chunk;
    return frames > context_.future ? (frames - context_.future - 1) / map_.stride + 1 : 0;
  }

  FrameContext context_ = component_.GetContext();
  FrameMap map_ = component_.GetFrameMap();
  int expected_rows_ =
      static_cast<int>(std::min(context_.past + context_.future + map_.stride, kMostExpected));
};

/// For History::kQueue.
class QueueingStream final : public StepStream {
 public:
  struct Inputs {
    bool joins;
    FrameMap in;  // From the network's input.
    FrameMap named;
  };

  QueueingStream(const Component& component, const PassPlan::Step& step, StreamMemory& memory,
                 MatrixBuffer& out, const Inputs& inputs)
      : StepStream(component, step, memory, out),
        inputs_(inputs),
        waits_for_end_(component.GetContext().whole || inputs.in.pooled || inputs.named.pooled) {}

  ConstMatrixView Accept(ConstMatrixView in, ConstMatrixView named, bool last,
                         StreamState& state) override {
    pass_.carried = &state.carried;
    const bool none_waiting = state.input.NumRows() + state.named.NumRows() == 0;
    if (none_waiting && in.NumRows() == named.NumRows() && !waits_for_end_) return Run(in, named);
    state.input.Expect(kUsualLag);
    state.named.Expect(kUsualLag);
    state.input.Push(in);
    if (inputs_.joins) state.named.Push(named);
    if (last) return Run(state.input.Rows(), state.named.Rows());
    if (waits_for_end_) return {};
    const int both = std::min(state.input.NumRows(), state.named.NumRows());
    const ConstMatrixView out =
        Run(state.input.Rows().Rows(0, both), state.named.Rows().Rows(0, both));
    state.input.Drop(both);
    state.named.Drop(both);
    return out;
  }

 private:
  static constexpr int kUsualLag = 64;

  SequenceLayout LayoutOf(ConstMatrixView rows, const FrameMap& map) {
    const SequenceLayout& layout = memory_.Layout(rows.NumRows());
    return map.pooled ? layout.Mapped(FrameMap::Pooled()) : layout;
  }

  ConstMatrixView Run(ConstMatrixView in, ConstMatrixView named) {
    if (in.NumRows() + named.NumRows() == 0) return {};
    pass_.layout = LayoutOf(in, inputs_.in);
    if (inputs_.joins) {
      named_layout_ = LayoutOf(named, inputs_.named);
      pass_.named = {named, &named_layout_};
    }
    component_.Propagate(in, out_, pass_);
    return out_;
  }

  Inputs inputs_;
  bool waits_for_end_;
  SequenceLayout named_layout_;
};

}  // namespace

const SequenceLayout& StreamMemory::Layout(int rows) {
  constexpr size_t kMostKept = 256;
  if (const auto known = layouts.find(rows); known != layouts.end()) return known->second;
  if (layouts.size() == kMostKept) layouts.clear();
  return layouts.emplace(rows, SequenceLayout::Single(rows)).first->second;
}

History HistoryOf(const Nnet& nnet, const PassPlan::Step& step) {
  const Component& component = nnet.GetComponent(step.component);
  if (component.NewStream() != nullptr) return History::kOwn;
  const FrameContext context = component.GetContext();
  if (step.named != PassPlan::kNone || context.whole) return History::kQueue;
  const bool sees_other_frames = context.past + context.future > 0;
  if (sees_other_frames || !component.GetFrameMap().KeepsFrames()) return History::kWindow;
  return History::kNone;
}

std::unique_ptr<ComponentStream> NewStepStream(const Nnet& nnet, const PassPlan& plan, size_t step,
                                               StreamMemory& memory) {
  const PassPlan::Step& own = plan.steps[step];
  const Component& component = nnet.GetComponent(own.component);
  MatrixBuffer& out = memory.buffers[memory.buffer_of_step[step]];
  switch (HistoryOf(nnet, own)) {
    case History::kNone: return std::make_unique<FrameStream>(component, own, memory, out);
    case History::kWindow: return std::make_unique<WindowStream>(component, own, memory, out);
    case History::kOwn: return component.NewStream();
    case History::kQueue: break;
  }
  const Links& links = nnet.GetLinks();
  const int keeper = links.KeeperFor(own.component);
  const QueueingStream::Inputs inputs{keeper != Links::kNone, links.MapBefore(own.component),
                                      links.MapBefore(keeper)};
  return std::make_unique<QueueingStream>(component, own, memory, out, inputs);
}

}  // namespace linnet
