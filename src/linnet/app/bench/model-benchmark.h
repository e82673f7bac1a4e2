#pragma once

#include <string>

#include "linnet/base/options.h"

namespace linnet {

/// nnet-bench --model: the speed of a user's own model on noise, with no file read or written.
struct ModelBenchmark {
  std::string model;
  float seconds = 10;
  float chunk_seconds = 0.1F;

  void Register(Options& options);
  /// On the default device. Returns the report.
  std::string Run() const;
};

}  // namespace linnet
