#pragma once

#include <span>
#include <vector>

namespace linnet {

/// One value of each of several signals. The compiler gives it to any CPU's vector unit, with the
/// same arithmetic in each lane, so a signal's result does not depend on its neighbours.
inline constexpr int kFftLanes = 4;
using FftLanes = float __attribute__((vector_size(kFftLanes * sizeof(float))));

/// The power spectra of kFftLanes real signals of an even size, with the working memory.
class RealFft {
 public:
  explicit RealFft(int size);

  /// `powers` gets size / 2 + 1 bins.
  void Powers(std::span<const FftLanes> samples, std::span<FftLanes> powers);

  struct Complex {
    FftLanes real, imag;
  };

  /// The complex transform of half the size, of Values(), which moves.
  void Transform();
  std::span<Complex> Values() { return values_; }

 private:
  std::vector<int> radices_;    // The factors of half the size.
  std::vector<Complex> roots_;  // exp(-2 pi i k / size), in every lane.
  std::vector<Complex> values_;
  std::vector<Complex> spare_;
};

}  // namespace linnet
