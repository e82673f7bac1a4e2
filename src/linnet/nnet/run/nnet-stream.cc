#include "linnet/nnet/run/nnet-stream.h"

#include <map>

#include "linnet/matrix/backend.h"
#include "linnet/matrix/ops/windows.h"
#include "linnet/nnet/run/row-queue.h"
#include "linnet/nnet/run/shared-steps.h"

namespace linnet {

/// What the components of one stream share.
struct StreamCommons {
  explicit StreamCommons(const PassPlan& plan)
      : buffer_of_step(plan.AssignBuffers()), buffers(plan.steps.size()) {}

  std::vector<int> buffer_of_step;
  std::vector<MatrixBuffer> buffers;  // Steps take turns with a few, for their outputs.
  std::list<std::any> scratch;
  std::map<int, SequenceLayout> layouts;

  /// One sequence of this many rows. Sizes that come again keep their tables.
  const SequenceLayout& Layout(int rows) {
    constexpr size_t kMostKept = 256;
    if (const auto known = layouts.find(rows); known != layouts.end()) return known->second;
    if (layouts.size() == kMostKept) layouts.clear();
    return layouts.emplace(rows, SequenceLayout::Single(rows)).first->second;
  }
};

namespace {

class StepStream : public ComponentStream {
 public:
  StepStream(const Component& component, const PassPlan::Step& step, StreamCommons& commons,
             MatrixBuffer& out)
      : component_(component), commons_(commons), pass_({.carry_state = true}), out_(out) {
    pass_.shared = &commons.scratch;
    pass_.epilogue.activation = step.activation;
  }

 protected:
  /// Takes these rows as a sequence of their own.
  ConstMatrixView Propagate(ConstMatrixView in) {
    if (in.NumRows() == 0) return {};
    pass_.layout = commons_.Layout(in.NumRows());
    component_.Propagate(in, out_, pass_);
    return out_;
  }

  const Component& component_;
  StreamCommons& commons_;
  ComponentPass pass_;
  MatrixBuffer& out_;
};

/// For a component that needs no other frames, or has them in its recurrent state.
class FrameStream final : public StepStream {
 public:
  using StepStream::StepStream;

  ConstMatrixView Accept(ConstMatrixView in, ConstMatrixView /*named*/, bool /*last*/) override {
    return Propagate(in);
  }
  RecurrentState& State() { return pass_.State<RecurrentState>(); }
};

/// For a component whose outputs each see a window of frames.
class WindowStream final : public StepStream {
 public:
  using StepStream::StepStream;

  ConstMatrixView Accept(ConstMatrixView in, ConstMatrixView /*named*/, bool last) override {
    if (in.NumRows() > 0) history_.Push(component_.ToHistory(in, pass_));
    const int64_t received = dropped_ + history_.NumRows();
    const int64_t known = last ? map_.Rows(received) : CompleteWindows(received);
    const auto count = static_cast<int>(known - given_);
    if (count > 0) {
      pass_.layout = commons_.Layout(history_.NumRows());
      pass_.out_layout = commons_.Layout(count);
      pass_.origin = static_cast<int>(given_ * map_.stride - dropped_);
      out_.Resize(count, component_.OutputDim(), history_.Rows());
      component_.ForwardFromHistory(history_.Rows(), out_, pass_);
      given_ = known;
    }
    const int64_t first_needed =
        std::clamp(given_ * map_.stride - context_.past, dropped_, received);
    history_.Drop(static_cast<int>(first_needed - std::exchange(dropped_, first_needed)));
    return count > 0 ? out_.View() : ConstMatrixView();
  }

 private:
  static constexpr int64_t kMostExpected = 1024;

  int64_t CompleteWindows(int64_t frames) const {
    return frames > context_.future ? (frames - context_.future - 1) / map_.stride + 1 : 0;
  }

  FrameContext context_ = component_.GetContext();
  FrameMap map_ = component_.GetFrameMap();
  RowQueue history_{
      static_cast<int>(std::min(context_.past + context_.future + map_.stride, kMostExpected))};
  int64_t dropped_ = 0;  // Frames before the history.
  int64_t given_ = 0;    // Outputs.
};

/// For a join, where the branch that comes earlier waits for the other, and for a component that
/// needs the whole utterance.
class QueueingStream final : public StepStream {
 public:
  struct Inputs {
    bool joins;
    FrameMap in;  // From the network's input.
    FrameMap named;
  };

  QueueingStream(const Component& component, const PassPlan::Step& step, StreamCommons& commons,
                 MatrixBuffer& out, const Inputs& inputs)
      : StepStream(component, step, commons, out),
        inputs_(inputs),
        waits_for_end_(component.GetContext().whole || inputs.in.pooled || inputs.named.pooled) {}

  ConstMatrixView Accept(ConstMatrixView in, ConstMatrixView named, bool last) override {
    const bool in_step = in_.NumRows() + named_.NumRows() == 0 && in.NumRows() == named.NumRows();
    if (in_step && !waits_for_end_) return Run(in, named);
    in_.Push(in);
    if (inputs_.joins) named_.Push(named);
    if (last) return Run(in_.Rows(), named_.Rows());
    if (waits_for_end_) return {};
    const int both = std::min(in_.NumRows(), named_.NumRows());
    const ConstMatrixView out = Run(in_.Rows().Rows(0, both), named_.Rows().Rows(0, both));
    in_.Drop(both);
    named_.Drop(both);
    return out;
  }

 private:
  static constexpr int kUsualLag = 64;

  SequenceLayout LayoutOf(ConstMatrixView rows, const FrameMap& map) {
    const SequenceLayout& layout = commons_.Layout(rows.NumRows());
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
  RowQueue in_{kUsualLag};
  RowQueue named_{kUsualLag};
  SequenceLayout named_layout_;
};

std::unique_ptr<ComponentStream> NewStepStream(const Nnet& nnet, const PassPlan::Step& step,
                                               StreamCommons& commons, MatrixBuffer& out) {
  const Component& component = nnet.GetComponent(step.component);
  if (auto own = component.NewStream()) return own;
  const Links& links = nnet.GetLinks();
  const int keeper = links.KeeperFor(step.component);
  const FrameContext context = component.GetContext();
  if (keeper != Links::kNone || context.whole) {
    const QueueingStream::Inputs inputs{keeper != Links::kNone, links.MapBefore(step.component),
                                        links.MapBefore(keeper)};
    return std::make_unique<QueueingStream>(component, step, commons, out, inputs);
  }
  if (context.past + context.future > 0 || !component.GetFrameMap().KeepsFrames())
    return std::make_unique<WindowStream>(component, step, commons, out);
  return std::make_unique<FrameStream>(component, step, commons, out);
}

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
NnetStream::NnetStream(const Nnet& nnet)
    : nnet_(nnet),
      plan_(nnet, 0, nnet.NumComponents(), PassPlan::Merging::kActivations),
      commons_(std::make_unique<StreamCommons>(plan_)),
      piece_rows_(PieceRows(nnet)),
      values_(plan_.steps.size() + 1) {}

void NnetStream::Start() {
  for (size_t index = 0; index < plan_.steps.size(); ++index) {
    MatrixBuffer& out = commons_->buffers[commons_->buffer_of_step[index]];
    streams_.push_back(NewStepStream(nnet_, plan_.steps[index], *commons_, out));
  }
}

NnetStream::~NnetStream() = default;

ConstMatrixView NnetStream::NoRows(int cols) const {
  return {nullptr, 0, cols, cols, nnet_.Type(), nnet_.GetDevice()};
}

ConstMatrixView NnetStream::Admit(ConstMatrixView frames, bool last) {
  if (frames.NumRows() == 0) frames = NoRows(nnet_.InputDim());
  Require(nnet_.Empty() || frames.NumCols() == nnet_.InputDim(),
          "found {} input columns, expected {}", frames.NumCols(), nnet_.InputDim());
  if (frames.GetDevice() != nnet_.GetDevice() || frames.Type() != nnet_.Type() || !frames.IsDense())
    frames = moved_input_.Assign(frames, nnet_.Type(), nnet_.GetDevice());
  // Not before now, because the last outputs may lie in a step's own memory.
  if (std::exchange(ended_, last)) Restart();
  return frames;
}

ConstMatrixView NnetStream::Accept(ConstMatrixView frames, bool last) {
  frames = Admit(frames, last);
  if (streams_.empty() && nnet_.GetContext().whole) {
    if (frames.NumRows() == 0) return NoRows(nnet_.OutputDim());
    if (last && !whole_) whole_.emplace(nnet_);
    if (last) return whole_->Forward(frames, commons_->Layout(frames.NumRows()));
  }
  if (streams_.empty()) Start();
  if (frames.NumRows() <= 2 * piece_rows_ || nnet_.Empty()) return AcceptPiece(frames, last);
  joined_pieces_.Resize(0, nnet_.OutputDim(), frames);
  for (int first = 0, count = 0; first < frames.NumRows(); first += count) {
    count = std::min(piece_rows_, frames.NumRows() - first);
    const bool ends = last && first + count == frames.NumRows();
    joined_pieces_.AppendRows(AcceptPiece(frames.Rows(first, count), ends));
  }
  return joined_pieces_;
}

void NnetStream::RunStep(size_t index, bool last) {
  const PassPlan::Step& step = plan_.steps[index];
  const Component& component = nnet_.GetComponent(step.component);
  try {
    const ConstMatrixView named =
        step.named != PassPlan::kNone ? values_[step.named] : ConstMatrixView();
    const ConstMatrixView out = streams_[index]->Accept(values_[step.in], named, last);
    values_[index + 1] = out.NumRows() > 0 ? out : NoRows(component.OutputDim());
  } catch (Error& error) {
    error.AddContext(ComponentLabel(step.component, component.Marker()));
    throw;
  }
}

ConstMatrixView NnetStream::AcceptPiece(ConstMatrixView frames, bool last) {
  values_[0] = frames;
  nnet_.GetDevice().GetBackend().RunTogether([&] {
    for (size_t index = 0; index < streams_.size(); ++index) RunStep(index, last);
  });
  return values_[plan_.result];
}

void NnetStream::AcceptTogether(std::span<NnetStream* const> streams,
                                std::span<ConstMatrixView> rows) {
  NnetStream& first = *streams.front();
  if (!first.shared_) first.shared_ = std::make_unique<SharedSteps>(first.nnet_, first.plan_);
  for (size_t index = 0; NnetStream * stream : streams) {
    stream->values_[0] = stream->Admit(rows[index++], /*last=*/false);
    if (stream->streams_.empty()) stream->Start();
  }
  std::vector<RecurrentState*> states;
  for (size_t step = 0; step < first.streams_.size(); ++step) {
    if (dynamic_cast<FrameStream*>(first.streams_[step].get()) == nullptr ||
        !first.shared_->CanShare(step)) {
      for (NnetStream* stream : streams) stream->RunStep(step, /*last=*/false);
      continue;
    }
    states.clear();
    for (size_t index = 0; NnetStream * stream : streams) {
      rows[index++] = stream->values_[first.plan_.steps[step].in];
      if (first.shared_->HasState(step))
        states.push_back(&dynamic_cast<FrameStream&>(*stream->streams_[step]).State());
    }
    first.shared_->Run(step, rows, states);
    for (size_t index = 0; NnetStream * stream : streams) stream->values_[step + 1] = rows[index++];
  }
  for (size_t index = 0; NnetStream * stream : streams)
    rows[index++] = stream->values_[first.plan_.result];
}

}  // namespace linnet
