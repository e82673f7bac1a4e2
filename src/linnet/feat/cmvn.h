// Mean and variance normalisation (CMVN) by other statistics than a whole utterance's own.
#pragma once

#include <optional>

#include "linnet/feat/frontend-stream.h"
#include "linnet/feat/pause-finder.h"

namespace linnet {

/// The mean and the variance of each column of some frames.
class CmvnStats {
 public:
  CmvnStats() = default;
  /// As if this many frames with these moments had been added.
  CmvnStats(std::span<const float> mean, std::span<const float> variance, double count);

  void Add(ConstMatrixView frames);
  /// Fades what has been added, until it counts as this many frames at most.
  void LimitTo(double count);

  double Count() const { return count_; }
  double Mean(int col) const { return sums_[col] / count_; }
  double Variance(int col) const;

  /// Subtracts the mean and, if the options say so, divides by the deviation.
  void Normalize(const FrontendOptions& options, MatrixView frames) const;

 private:
  double count_ = 0;
  std::vector<double> sums_;
  std::vector<double> squares_;
};

/// Normalises one recording's frames as they come, in constant memory.
///
/// If the recording or its speaker was measured beforehand, those statistics hold throughout.
/// Otherwise they run with the audio, but for its pauses. They then start from the front end's
/// typical values; where it has none, the first frames wait until there has been some sound.
class CmvnStream {
 public:
  /// The options must outlive this.
  explicit CmvnStream(const FrontendOptions& options);

  /// Forgets the recording, and what was measured.
  void Restart();
  /// Takes audio to measure, in chunks at one rate, before any frames.
  void Measure(std::span<const float> samples, double rate);
  /// Takes what has been measured elsewhere.
  void UseMeasured(const CmvnStats& stats) { measured_ = stats; }

  /// Returns the frames that are ready, which last until the next call. Nothing waits after the
  /// `last` chunk, but the statistics go on to the recording's next utterance.
  ConstMatrixView Accept(ConstMatrixView frames, bool last);

 private:
  void AcceptLive(ConstMatrixView frame);
  void ReleaseWaiting();

  const FrontendOptions& options_;
  Frontend frontend_;  // Without CMVN.
  std::optional<FrontendStream> measuring_;
  CmvnStats measured_;
  CmvnStats running_;
  PauseFinder pauses_{frontend_};
  int frames_to_wait_ = 0;  // From the first sound on.
  CuMatrix<float> waiting_{Device::Cpu()};
  CuMatrix<float> ready_{Device::Cpu()};
};

}  // namespace linnet
