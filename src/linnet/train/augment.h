#pragma once

#include <vector>

#include "linnet/base/random.h"
#include "linnet/matrix/cu-matrix.h"

namespace linnet {

struct AugmentOptions {
  /// The length changes by up to this share, either way.
  float time_stretch = 0.1F;
  /// The loudness changes by up to this many decibels, either way.
  float gain = 0;
  int freq_masks = 1;
  int freq_mask_width = 6;
  /// For each 100 frames.
  float time_masks = 0;
  int time_mask_width = 5;

  // These three need log mel energies.
  /// The bands spread or shrink by up to this share, as with another vocal tract.
  float freq_warp = 0;
  /// A smooth curve of up to about this many decibels is added, as by another microphone.
  float equalizer = 0;
  /// The share of the utterances that get steady noise.
  float noisy_share = 0;

  bool Any() const {
    return time_stretch > 0 || gain > 0 || freq_masks > 0 || time_masks > 0 || ChangesSpectrum();
  }
  bool ChangesSpectrum() const { return freq_warp != 0 || equalizer != 0 || noisy_share != 0; }
};

/// Makes a new variation of an utterance's features each time. The masks are SpecAugment's (Park
/// et al., 2019).
class Augmenter {
 public:
  /// Masked values become `mean`. `per_decibel` is needed for a change of gain or spectrum, and
  /// `bands` for the latter: a row may hold several frames of that many.
  Augmenter(const AugmentOptions& options, std::vector<float> mean, std::vector<float> per_decibel,
            int bands = 0);

  /// A stretched length for an utterance of this many frames.
  int DrawLength(int frames, Random& random) const;
  CuMatrix<float> Apply(CuMatrix<float> frames, int length, Random& random) const;

 private:
  void ChangeSpectrum(CuMatrix<float>& frames, Random& random) const;
  void Mask(CuMatrix<float>& frames, Random& random) const;

  AugmentOptions options_;
  std::vector<float> mean_;
  std::vector<float> per_decibel_;
  int bands_;
};

/// Where the middle of frame `index`, of `count` frames, lies among `source_count` frames.
inline double SourcePosition(double index, int count, int source_count) {
  return (index + 0.5) * source_count / count - 0.5;
}

}  // namespace linnet
