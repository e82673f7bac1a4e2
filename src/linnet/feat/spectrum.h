#pragma once

#include <complex>
#include <memory>
#include <span>
#include <vector>

#include "linnet/feat/frontend-options.h"

namespace linnet {

/// The factor on each sample that a spectrum is taken of.
std::vector<float> TaperOf(const FrontendOptions& options);

/// A real FFT of an even size, with its working memory.
class Spectrum {
 public:
  explicit Spectrum(int size);

  /// To be filled before Compute. What is never written stays zero.
  std::span<float> Input() { return input_; }
  /// Each bin's power, or else its magnitude, until the next call.
  std::span<const float> Compute(bool power);

 private:
  std::shared_ptr<void> plan_;
  std::vector<float> input_;
  std::vector<std::complex<float>> bins_;
  std::vector<float> values_;
};

}  // namespace linnet
