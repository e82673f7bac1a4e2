#pragma once

#include <array>
#include <span>
#include <vector>

#include "linnet/feat/filter-bank.h"

namespace linnet {

/// The factor on each sample that a spectrum is taken of.
std::vector<float> TaperOf(const FrontendOptions& options);

/// Turns runs of samples into their bands. It gathers a few runs, to transform them together.
class SpectrumQueue {
 public:
  explicit SpectrumQueue(const FrontendOptions& options);

  /// What a front end does to each run.
  struct Steps {
    std::span<const float> taper;
    const FilterBank& filters;
    bool power;  // Otherwise the filters get each bin's magnitude.
  };

  /// Takes as many samples as the taper has. `bands` is filled by the next Flush at the latest.
  void Add(const Steps& steps, std::span<const float> samples, std::span<float> bands);
  void Flush(const Steps& steps);

 private:
  RealFft fft_;
  std::vector<FftLanes> samples_;  // Those after the taper's end stay zero.
  std::vector<FftLanes> bins_;
  std::vector<FftLanes> bands_;
  std::array<std::span<float>, kFftLanes> waiting_;
  int count_ = 0;
};

}  // namespace linnet
