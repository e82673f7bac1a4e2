#include "linnet/feat/frontend-stream.h"

#include <algorithm>

namespace linnet {

ConstMatrixView FrontendStream::Accept(std::span<const float> samples, bool last) {
  const FrontendOptions& options = frontend_.Settings();
  // Room for the most that can be left over, so that chunks of one size soon allocate nothing.
  const size_t left_over =
      2 * options.WindowSamples() + int64_t{options.stack_frames} * options.ShiftSamples();
  if (samples_.capacity() == 0) samples_.reserve(left_over + samples.size());
  resampler_.Accept(samples, last, samples_);
  if (options.NeedsWholeUtterance())
    return features_ = frontend_.Features(std::span(samples_).first(last ? samples_.size() : 0));

  const int64_t total = first_sample_ + std::ssize(samples_);
  const int stack = options.stack_frames;
  const int64_t end =
      last ? frontend_.CountFrames(total) : frontend_.CountKnownFrames(total) / stack * stack;
  const auto count = static_cast<int>(end - next_frame_);
  const int rows = (count + stack - 1) / stack;
  const MatrixView frames =
      features_.Resize(rows, options.Dim()).Reshaped(rows * stack, options.FrameDim());
  frontend_.ComputeFrames({samples_, first_sample_}, next_frame_, memory_, frames.Rows(0, count));
  for (int row = count; row < frames.NumRows(); ++row)
    Copy(frames.Rows(count - 1, 1), frames.Rows(row, 1));
  next_frame_ = end;

  // The last frames mirror the end of the recording, and may reach before their own start.
  const int64_t needed =
      std::clamp(frontend_.StartOf(end) - options.WindowSamples(), first_sample_, total);
  samples_.erase(samples_.begin(), samples_.begin() + (needed - first_sample_));
  first_sample_ = needed;
  return features_;
}

}  // namespace linnet
