#pragma once

#include <vector>

#include "linnet/nnet/nnet.h"

namespace linnet {

/// The sums from which each column's mean and variance follow.
struct FeatureStats {
  double count = 0;
  std::vector<double> sums;
  std::vector<double> squares;

  /// Kaldi's CMVN statistics: a row of sums and then the count, and a row of sums of squares.
  static FeatureStats Read(std::string_view rxfilename);

  void Add(const CuMatrix<float>& frames);
  std::vector<float> Means() const;
};

struct NormalizationOptions {
  float deviation = 1;
  float variance_floor = 1e-10F;
  float learn_rate_coef = 0;
  /// How many frames stand side by side in the network's input.
  int repeats = 1;
};

/// An <AddShift> and a <Rescale> that give the features mean 0 and the wanted deviation.
Nnet NormalizationLayers(const FeatureStats& stats, const NormalizationOptions& options);

}  // namespace linnet
