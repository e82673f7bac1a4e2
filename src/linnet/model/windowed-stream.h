#pragma once

#include "linnet/model/model-stream.h"

namespace linnet {

/// Takes one recording through a model that needs whole utterances, in overlapping windows. Each
/// output row comes from a window that has context on both sides of it, and the rows line up with
/// those of one pass. A recording that fits one window is not cut.
class WindowedStream {
 public:
  /// The stream and its model must outlive this.
  WindowedStream(ModelStream& stream, const Model& model, double window_seconds, double rate);

  /// The rows last until the next call.
  ConstMatrixView Accept(std::span<const float> samples, bool last);

 private:
  /// Of the window that starts at `first_row`, it keeps the rows that are new, up to `end_row`.
  void Run(int64_t first_row, int64_t end_row);
  int64_t Received() const { return first_sample_ + std::ssize(samples_); }

  ModelStream& stream_;
  Resampler resampler_;
  int64_t row_samples_;
  int64_t context_rows_;  // At each end of a window.
  int64_t window_rows_;
  int64_t window_samples_;
  std::vector<float> samples_;
  int64_t first_sample_ = 0;
  int64_t next_row_ = 0;
  CuMatrix<float> window_{Device::Cpu()};
  CuMatrix<float> outputs_{Device::Cpu()};
};

}  // namespace linnet
