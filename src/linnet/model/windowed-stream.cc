#include "linnet/model/windowed-stream.h"

#include <algorithm>
#include <cmath>

namespace linnet {

WindowedStream::WindowedStream(ModelStream& stream, const Model& model, double window_seconds,
                               double rate)
    : stream_(stream), resampler_(rate, model.CheckedFrontend().sample_frequency) {
  constexpr double kContextShare = 0.1;
  const FrontendOptions& frontend = model.CheckedFrontend();
  const FrameMap map = model.nnet.GetFrameMap();
  const int64_t input_samples = int64_t{frontend.ShiftSamples()} * frontend.stack_frames;
  row_samples_ = input_samples * map.stride;
  context_rows_ =
      std::llround(std::ceil(kContextShare * window_seconds / model.OutputRowSeconds()));
  window_rows_ =
      std::max<int64_t>(std::llround(window_seconds / model.OutputRowSeconds()), 3 * context_rows_);
  window_samples_ = map.FramesFor(window_rows_) * input_samples + frontend.WindowSamples();
}

ConstMatrixView WindowedStream::Accept(std::span<const float> samples, bool last) {
  resampler_.Accept(samples, last, samples_);
  outputs_.Resize(0, 0);
  for (;;) {
    const int64_t first_row = std::max<int64_t>(next_row_ - context_rows_, 0);
    if (Received() <= first_row * row_samples_ + window_samples_) break;
    Run(first_row, first_row + window_rows_ - context_rows_);
    // The last window reaches back as far as it must to be a full one.
    const int64_t needed = first_row * row_samples_;
    samples_.erase(samples_.begin(),
                   samples_.begin() + (needed - std::exchange(first_sample_, needed)));
  }
  if (last) {
    const int64_t excess = std::max<int64_t>(Received() - window_samples_, 0);
    Run((excess + row_samples_ - 1) / row_samples_, FrameContext::kUnlimited);
  }
  return outputs_;
}

void WindowedStream::Run(int64_t first_row, int64_t end_row) {
  const auto rest = std::span(samples_).subspan(first_row * row_samples_ - first_sample_);
  window_.Assign(
      stream_.AcceptAudio(rest.first(std::min<size_t>(rest.size(), window_samples_)), 0));
  if (const ConstMatrixView tail = stream_.Finish(); tail.NumRows() > 0) window_.AppendRows(tail);
  const int64_t count = std::min(end_row, first_row + window_.NumRows()) - next_row_;
  if (count <= 0) return;
  outputs_.AppendRows(
      window_.View().Rows(static_cast<int>(next_row_ - first_row), static_cast<int>(count)));
  next_row_ += count;
}

}  // namespace linnet
