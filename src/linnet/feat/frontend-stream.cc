#include "linnet/feat/frontend-stream.h"

namespace linnet {

ConstMatrixView FrontendStream::Accept(std::span<const float> samples, bool last) {
  const FrontendOptions& options = frontend_.Settings();
  // Room for the most that can be left over, so that chunks of one size soon allocate nothing.
  const size_t left_over =
      2 * options.WindowSamples() + int64_t{options.stack_frames} * options.ShiftSamples();
  if (samples_.End() == 0) samples_.Reserve(left_over + samples.size());
  samples_.PushResampled(resampler_, samples, last);
  if (options.NeedsWholeUtterance()) {
    features_ = frontend_.Features(last ? samples_.All() : std::span<const float>());
    return features_;
  }

  const int64_t total = samples_.End();
  const int stack = options.stack_frames;
  const int64_t end =
      last ? frontend_.CountFrames(total) : frontend_.CountKnownFrames(total) / stack * stack;
  const auto count = static_cast<int>(end - next_frame_);
  const int rows = (count + stack - 1) / stack;
  const MatrixView frames =
      features_.Resize(rows, options.Dim()).Reshaped(rows * stack, options.FrameDim());
  frontend_.ComputeFrames({samples_.All(), samples_.Begin()}, next_frame_, memory_,
                          frames.Rows(0, count));
  for (int row = count; row < frames.NumRows(); ++row)
    Copy(frames.Rows(count - 1, 1), frames.Rows(row, 1));
  next_frame_ = end;

  // The last frames mirror the end of the recording, and may reach before their own start.
  samples_.DropBefore(frontend_.StartOf(end) - options.WindowSamples());
  return features_;
}

}  // namespace linnet
