#pragma once

#include <span>
#include <vector>

#include "linnet/audio/audio.h"
#include "linnet/audio/resampler.h"
#include "linnet/feat/filter-bank.h"
#include "linnet/feat/frontend-options.h"
#include "linnet/feat/spectrum.h"
#include "linnet/matrix/cu-matrix.h"

namespace linnet {

/// Kaldi's filter-bank and MFCC features, plain spectra or raw samples, on the CPU. Threads may
/// share one.
class Frontend {
 public:
  explicit Frontend(const FrontendOptions& options);

  const FrontendOptions& Settings() const { return options_; }

  /// A recording as one channel at the front end's rate.
  std::vector<float> Adapt(const Audio& audio) const;
  /// A row for each frame, before stacking.
  CuMatrix<float> Frames(std::span<const float> samples) const;
  CuMatrix<float> Features(std::span<const float> samples) const;

  /// The end of a recording, from the sample `first` on.
  struct Excerpt {
    std::span<const float> samples;
    int64_t first = 0;
  };
  /// The frames that a recording of this length has.
  int64_t CountFrames(int64_t samples) const;
  /// Those of them that no further samples can change.
  int64_t CountKnownFrames(int64_t samples) const;
  /// A frame's first sample, which may lie before the recording.
  int64_t StartOf(int64_t frame) const;

  struct Workspace {
    explicit Workspace(const FrontendOptions& options);

    std::vector<float> padded;  // One frame.
    SpectrumQueue spectra;
    std::vector<float> bands;  // Of all the spectra of kFftLanes frames.
  };
  /// Fills `out` with the frames from `first_frame` on, before any mean is subtracted.
  void ComputeFrames(Excerpt excerpt, int64_t first_frame, Workspace& memory, MatrixView out) const;

  /// Applies the dynamic range to such frames. `loudest` is the greatest value before them, and is
  /// brought up to date.
  void LimitRange(MatrixView frames, float& loudest) const;

  /// What one decibel more adds to each value of a frame. Throws unless they are logarithms.
  std::vector<float> ChangePerDecibel() const;

 private:
  /// Of a recording that is shorter than the least length.
  void ComputeFilled(std::span<const float> samples, Workspace& memory, MatrixView out) const;
  float SampleOutside(Excerpt excerpt, int64_t index) const;
  void CutWindow(Excerpt excerpt, int64_t frame, std::span<float> window) const;
  void PadFrame(std::span<float> padded) const;
  /// Mends the part of an emphasised window that lies at or beyond the recording's ends.
  void PadAfterPreemphasis(Excerpt excerpt, int64_t frame, std::span<float> window) const;
  /// Queues the frame's spectra, and returns its log energy if that is used.
  float StartFrame(Excerpt excerpt, int64_t frame, Workspace& memory, std::span<float> bands) const;
  /// At most kFftLanes frames.
  void ComputeFew(Excerpt excerpt, int64_t first_frame, Workspace& memory, MatrixView out) const;
  SpectrumQueue::Steps SpectrumSteps() const { return {taper_, filters_, options_.use_power}; }
  void Finish(float log_energy, std::span<const float> bands, std::span<float> out) const;

  FrontendOptions options_;
  FilterBank filters_;
  std::vector<float> taper_;
  std::vector<std::vector<float>> cosines_;  // The DCT, with the lifter.
};

/// Joins each `count` frames into one row. The last frame is repeated to fill the last row.
CuMatrix<float> StackFrames(CuMatrix<float> frames, int count);

}  // namespace linnet
