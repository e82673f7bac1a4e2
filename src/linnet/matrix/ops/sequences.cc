#include "linnet/matrix/ops/sequences.h"

#include <limits>

#include "linnet/matrix/ops/basic.h"
#include "linnet/matrix/ops/launch.h"

namespace linnet {
namespace {

kernels::Sequences Tables(const Operation& op, const SequenceLayout& layout,
                          ConstMatrixView batch) {
  Require(layout.NumRows() == batch.NumRows(), "found {} rows, but the layout has {}",
          batch.NumRows(), layout.NumRows());
  return op.Tables(layout);
}

/// Checks that `in` has the rows from `origin` on that those of `out` belong to.
kernels::In InAround(const Operation& op, ConstMatrixView in, int origin, ConstMatrixView out) {
  in.Rows(origin, out.NumRows());
  return op.In(in, in.NumRows(), out.NumCols());
}

int NumSequences(const SequenceLayout& layout) {
  return static_cast<int>(layout.Sequences().size());
}

}  // namespace

void ShiftFrames(ConstMatrixView in, const SequenceLayout& layout, int offset, MatrixView out,
                 int origin) {
  const Operation op("ShiftFrames", out);
  op.Run(kernels::ShiftFrames{InAround(op, in, origin, out), Tables(op, layout, in), origin, offset,
                              op.Out(out)});
}

void ShiftFramesBackward(ConstMatrixView out_diff, const SequenceLayout& layout, int offset,
                         MatrixView in_diff) {
  const Operation op("ShiftFramesBackward", in_diff);
  op.Run(kernels::ShiftFramesBackward{op.In(out_diff), Tables(op, layout, out_diff), offset,
                                      op.Out(in_diff)});
}

void AddFilteredFrames(ConstMatrixView in, const SequenceLayout& layout, ConstMatrixView filter,
                       Taps taps, MatrixView out, int origin) {
  const Operation op("FilterFrames", out);
  op.Run(
      kernels::FilterFrames{InAround(op, in, origin, out),
                            op.In(filter, filter.NumRows(), in.NumCols()), Tables(op, layout, in),
                            origin, filter.NumRows(), taps.first, taps.step, op.Out(out)},
      filter.NumRows());
}

void AddFilterGradient(ConstMatrixView in, ConstMatrixView out_diff, const SequenceLayout& layout,
                       Taps taps, MatrixView gradient) {
  const Operation op("FilterGradient", gradient);
  const int frames = in.NumRows();
  op.Run(
      kernels::FilterGradient{op.In(in, frames, gradient.NumCols()),
                              op.In(out_diff, frames, gradient.NumCols()), Tables(op, layout, in),
                              frames, taps.first, taps.step, op.Out(gradient)},
      frames);
}

void PoolSequences(ConstMatrixView in, const SequenceLayout& layout, SequenceWeight weight,
                   MatrixView out) {
  const Operation op("PoolSequences", out);
  op.Run(kernels::PoolSequences{op.In(in), Tables(op, layout, in), weight.scale, weight.per_frame,
                                weight.constant, op.Out(out)},
         NumSequences(layout), out.NumCols());
}

void SequencePools::Reduce(Reduction reduction, ConstMatrixView a, ConstMatrixView b,
                           MatrixView out) const {
  const Operation op("ReduceSequences", out);
  const auto read = [&](ConstMatrixView view) {
    return op.In(view, frames.NumRows(), out.NumCols());
  };
  op.Run(kernels::ReduceSequences{read(a), b.Empty() ? kernels::In{} : read(b), op.Tables(frames),
                                  Tables(op, pooled, out), reduction, op.Out(out)},
         /*effort=*/frames.NumRows() / std::max(out.NumRows(), 1));
}

void SequencePools::Spread(Spreading spreading, ConstMatrixView in, ConstMatrixView rows,
                           MatrixView out) const {
  for (int index = 0; index < NumSequences(frames); ++index) {
    Require(frames.Sequences()[index].length == 0 || pooled.Sequences().at(index).length > 0,
            "an utterance is too short to give the pooled branch a row");
  }
  const Operation op("SpreadRows", out);
  const bool reads = spreading != Spreading::kCopy && spreading != Spreading::kShare;
  op.Run(kernels::SpreadRows{reads ? op.In(in) : kernels::In{},
                             op.In(rows, pooled.NumRows(), out.NumCols()), Tables(op, frames, out),
                             op.Tables(pooled), spreading, op.Out(out)});
}

void Ctc::Evaluate(ConstMatrixView logits, const SequenceLayout& layout,
                   const std::vector<std::vector<int>>& labels, MatrixView losses,
                   MatrixView logits_diff) {
  const int sequences = NumSequences(layout);
  Require(std::ssize(labels) == sequences, "Ctc: found labels for {} sequences, expected {}",
          labels.size(), sequences);
  Require(blank_ < logits.NumCols(), "Ctc: found the blank {}, expected one of the {} outputs",
          blank_, logits.NumCols());
  std::vector<int> joined;
  std::vector<int> label_starts = {0};
  std::vector<int> work_starts = {0};
  for (int index = 0; index < sequences; ++index) {
    for (const int label : labels[index]) {
      Require(label >= 0 && label != blank_ && label < logits.NumCols(),
              "Ctc: found label {}, expected {} to {}{}", label, blank_ == 0 ? 1 : 0,
              logits.NumCols() - 1, blank_ == 0 ? "" : ", but not the blank");
      joined.push_back(label);
    }
    label_starts.push_back(static_cast<int>(joined.size()));
    const int64_t width = 2 * (std::ssize(labels[index]) + kernels::kCtcMargin) + 1;
    const int64_t height = int64_t{layout.Sequences()[index].length} + kernels::kCtcSpareRows;
    const int64_t end = work_starts.back() + width * height / kernels::kCtcWorkUnit + 1;
    Require(end <= std::numeric_limits<int>::max(), "Ctc: the batch is too large");
    work_starts.push_back(static_cast<int>(end));
  }

  const Operation op("Ctc", logits);
  const auto upload = [&](MatrixBuffer& buffer, const std::vector<int>& values) {
    return op.Indices(buffer.Assign(ViewOf(values), DataType::kInt32, logits.GetDevice()));
  };
  Activate(BasicActivation::kLogSoftmax, logits, log_probs_.ResizeLike(logits));
  const MatrixView work = work_.Resize(work_starts.back(), kernels::kCtcWorkUnit, logits);
  op.Run(kernels::Ctc{{},
                      op.In(log_probs_),
                      Tables(op, layout, logits).starts,
                      upload(label_starts_, label_starts),
                      upload(labels_, joined),
                      upload(work_starts_, work_starts),
                      op.Out(work, work.NumRows(), work.NumCols()),
                      op.Out(losses, sequences, 1),
                      logits_diff.Empty() ? kernels::Out{} : op.Out(logits_diff),
                      blank_},
         sequences, logits.NumCols(), logits.NumRows());
}

int Ctc::FramesNeeded(const std::vector<int>& labels) {
  auto frames = static_cast<int>(labels.size());
  for (size_t i = 1; i < labels.size(); ++i) frames += labels[i] == labels[i - 1] ? 1 : 0;
  return frames;
}

}  // namespace linnet
