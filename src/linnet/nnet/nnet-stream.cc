#include "linnet/nnet/nnet-stream.h"

namespace linnet {
namespace {

bool NeedsNeighbours(const Reach& reach) { return reach.whole || reach.past + reach.future > 0; }

}  // namespace

NnetStream::NnetStream(const Nnet& nnet) : nnet_(nnet) {
  const int count = nnet.NumComponents();
  const auto reach_of = [&](int index) { return nnet.GetComponent(index).GetReach(); };
  for (int first = 0, end = 1; first < count; first = end++) {
    const bool plain = !NeedsNeighbours(reach_of(first));
    while (plain && end < count && !NeedsNeighbours(reach_of(end))) ++end;
    Stage& stage = stages_.emplace_back(
        Stage{NnetPass(nnet, {.carry_state = plain}, count - end, first), reach_of(first)});
    for (MatrixBuffer* buffer : {&stage.held, &stage.spare})
      buffer->Resize(0, 0, nnet.Type(), nnet.GetDevice());
  }
}

ConstMatrixView NnetStream::Accept(ConstMatrixView frames, bool last) {
  for (Stage& stage : stages_) {
    if (NeedsNeighbours(stage.reach)) {
      frames = stage.RunWithNeighbours(frames, last);
    } else if (frames.NumRows() > 0) {
      frames = stage.Run(frames);
    }
  }
  if (frames.NumRows() > 0) return frames;
  return {nullptr, 0, nnet_.OutputDim(), nnet_.OutputDim(), nnet_.Type(), nnet_.GetDevice()};
}

ConstMatrixView NnetStream::Stage::Run(ConstMatrixView in) {
  if (layout.NumRows() != in.NumRows()) layout = SequenceLayout::Single(in.NumRows());
  return pass.Forward(in, layout);
}

ConstMatrixView NnetStream::Stage::RunWithNeighbours(ConstMatrixView in, bool last) {
  held.AppendRows(in);
  const int rows = held.NumRows();
  const int64_t waiting = last ? 0 : reach.whole ? rows : reach.future;
  if (rows - waiting <= done) return {};
  const auto end = static_cast<int>(rows - waiting);
  const ConstMatrixView out = Run(held).Rows(done, end - done);
  done = static_cast<int>(std::min<int64_t>(reach.past, end));
  spare.Assign(held.View().Rows(end - done, rows - end + done));
  std::swap(held, spare);
  return out;
}

}  // namespace linnet
