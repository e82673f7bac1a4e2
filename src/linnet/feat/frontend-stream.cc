#include "linnet/feat/frontend-stream.h"

#include <algorithm>

namespace linnet {

ConstMatrixView FrontendStream::Accept(std::span<const float> samples, bool last) {
  const FrontendOptions& options = frontend_.Settings();
  resampler_.Accept(samples, last, samples_);
  if (options.subtract_mean)
    return features_ = frontend_.Features(std::span(samples_).first(last ? samples_.size() : 0));

  const int64_t total = first_sample_ + std::ssize(samples_);
  int64_t end = frontend_.CountFrames(total);
  if (!last) {
    while (end > 0 && frontend_.StartOf(end - 1) + options.WindowSamples() > total) --end;
    end -= end % options.stack_frames;
  }
  const MatrixView frames =
      features_.Resize(static_cast<int>(end - next_frame_), options.FrameDim());
  if (!frames.Empty()) frontend_.ComputeFrames({samples_, first_sample_}, next_frame_, frames);
  features_ = StackFrames(std::move(features_), options.stack_frames);
  next_frame_ = end;

  // The last frames mirror the end of the recording, and may reach before their own start.
  const int64_t needed =
      std::clamp(frontend_.StartOf(end) - options.WindowSamples(), first_sample_, total);
  samples_.erase(samples_.begin(), samples_.begin() + (needed - first_sample_));
  first_sample_ = needed;
  return features_;
}

}  // namespace linnet
