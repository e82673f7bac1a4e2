#pragma once

#include <string>

#include "linnet/base/options.h"

namespace linnet {

/// nnet-info: a model in full, as a summary, or drawn on a page.
struct InfoJob {
  bool summary = false;
  std::string report;

  void Register(Options& options);
  void Run(const std::string& model_name) const;
};

}  // namespace linnet
