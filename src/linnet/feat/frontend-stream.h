#pragma once

#include "linnet/audio/sample-queue.h"
#include "linnet/feat/frontend.h"

namespace linnet {

/// Turns one recording into features in chunks of any size, with the result of Frontend::Features.
/// Under `subtract_mean` they all come at the end.
class FrontendStream {
 public:
  /// The front end must outlive this.
  FrontendStream(const Frontend& frontend, double sample_rate)
      : frontend_(frontend),
        resampler_(sample_rate, frontend.Settings().sample_frequency),
        memory_(frontend.Settings()) {}

  /// Returns the stacked frames that are now known, which last until the next call.
  ConstMatrixView Accept(std::span<const float> samples, bool last);

 private:
  const Frontend& frontend_;
  Resampler resampler_;
  Frontend::Workspace memory_;
  SampleQueue samples_;
  int64_t next_frame_ = 0;
  CuMatrix<float> features_{Device::Cpu()};
};

}  // namespace linnet
