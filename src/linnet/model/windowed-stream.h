#pragma once

#include "linnet/audio/sample-queue.h"
#include "linnet/base/function-ref.h"
#include "linnet/model/model-stream.h"

namespace linnet {

/// The sizes of the windows that a model takes long audio in. Windows overlap. The first and last
/// 10% of each are context only, and their rows come from the neighbour.
struct WindowSizes {
  WindowSizes(const Model& model, double window_seconds);

  /// Whether a recording of this length is surely taken whole, in one window.
  bool Fits(double seconds) const { return seconds <= longest_whole_seconds; }

  // Rows are those of the network's output, and samples are at the model's rate.
  int64_t samples_per_row;
  int64_t context_rows;  // At each end.
  int64_t rows;
  int64_t samples;
  double longest_whole_seconds;
};

/// Takes one recording through a model that needs whole utterances, in overlapping windows. Each
/// output row comes from a window that has context on both sides of it, and the rows line up with
/// those of one pass. A recording that fits one window is not cut.
class WindowedStream {
 public:
  /// The stream and its model must outlive this.
  WindowedStream(ModelStream& stream, const Model& model, const WindowSizes& window, double rate)
      : stream_(stream),
        window_(window),
        resampler_(rate, model.CheckedFrontend().sample_frequency) {}

  /// The rows last until the next call. `after_run` is called when a window has been run, before
  /// its rows are taken.
  ConstMatrixView Accept(std::span<const float> samples, bool last, FunctionRef<void()> after_run);

  // For live audio, which cannot wait for a full window.

  /// Runs a window from this many rows before the next one to the latest sample.
  void RunLatest(int64_t context_rows);
  /// Of the latest window.
  int64_t FirstRow() const { return first_row_; }
  ConstMatrixView Rows() const { return window_outputs_; }
  /// The first row that has not been given. It may be moved within that window.
  int64_t NextRow() const { return next_row_; }
  void SetNextRow(int64_t row) { next_row_ = row; }
  /// Gives that window's new rows before `end_row`, as Accept would.
  ConstMatrixView MakeFinal(int64_t end_row);

 private:
  void Run(int64_t first_row);
  /// Adds the latest window's new rows before `end_row` to the outputs.
  void Keep(int64_t end_row);

  ModelStream& stream_;
  WindowSizes window_;
  Resampler resampler_;
  SampleQueue samples_;
  int64_t next_row_ = 0;
  int64_t first_row_ = 0;  // Of the latest window. The samples before it are gone.
  CuMatrix<float> window_outputs_{Device::Cpu()};
  CuMatrix<float> outputs_{Device::Cpu()};
};

}  // namespace linnet
