#include "linnet/model/windowed-stream.h"

#include <algorithm>
#include <cmath>

namespace linnet {

WindowSizes::WindowSizes(const Model& model, double window_seconds) {
  constexpr double kContextShare = 0.1;
  const FrontendOptions& frontend = model.CheckedFrontend();
  const FrameMap map = model.nnet.GetFrameMap();
  const double row_seconds = model.OutputRowSeconds();
  const int64_t samples_per_input = int64_t{frontend.ShiftSamples()} * frontend.stack_frames;
  samples_per_row = samples_per_input * map.stride;
  context_rows = std::llround(std::ceil(kContextShare * window_seconds / row_seconds));
  rows = std::max<int64_t>(std::llround(window_seconds / row_seconds), 3 * context_rows);
  samples = map.FramesFor(rows) * samples_per_input + frontend.WindowSamples();
  // Resampling may round the number of samples up.
  longest_whole_seconds = static_cast<double>(samples - 1) / frontend.sample_frequency;
}

ConstMatrixView WindowedStream::Accept(std::span<const float> samples, bool last,
                                       FunctionRef<void()> after_run) {
  samples_.PushResampled(resampler_, samples, last);
  outputs_.Resize(0, 0);
  for (;;) {
    const int64_t first_row = std::max(next_row_ - window_.context_rows, first_row_);
    if (samples_.End() <= first_row * window_.samples_per_row + window_.samples) break;
    Run(first_row);
    after_run();
    Keep(first_row + window_.rows - window_.context_rows);
  }
  if (last) {
    // The last window starts early enough to be a full one.
    const int64_t excess = std::max<int64_t>(samples_.End() - window_.samples, 0);
    Run(std::max((excess + window_.samples_per_row - 1) / window_.samples_per_row, first_row_));
    after_run();
    Keep(FrameContext::kUnlimited);
  }
  return outputs_;
}

void WindowedStream::RunLatest(int64_t context_rows) {
  Run(std::max(next_row_ - std::min(context_rows, window_.rows / 4), first_row_));
}

ConstMatrixView WindowedStream::MakeFinal(int64_t end_row) {
  outputs_.Resize(0, 0);
  Keep(end_row);
  return outputs_;
}

void WindowedStream::Run(int64_t first_row) {
  first_row_ = first_row;
  const int64_t first_sample = first_row * window_.samples_per_row;
  samples_.DropBefore(first_sample);
  const auto samples = samples_.Between(first_sample, first_sample + window_.samples);
  window_outputs_.Assign(stream_.AcceptAudio(samples, 0));
  const ConstMatrixView tail = stream_.Finish();
  if (tail.NumRows() > 0) window_outputs_.AppendRows(tail);
}

void WindowedStream::Keep(int64_t end_row) {
  const int64_t count = std::min(end_row, first_row_ + window_outputs_.NumRows()) - next_row_;
  if (count <= 0) return;
  const auto first_new = static_cast<int>(next_row_ - first_row_);
  outputs_.AppendRows(window_outputs_.View().Rows(first_new, static_cast<int>(count)));
  next_row_ += count;
}

}  // namespace linnet
