#pragma once

#include <string>

#include "linnet/model/model.h"

namespace linnet {

/// What nnet-info prints: sizes, options, and the moments of each parameter.
std::string Info(const Nnet& nnet, int first_number = 1);
std::string Info(const Model& model);

int64_t CountParameters(const Nnet& nnet);

}  // namespace linnet
