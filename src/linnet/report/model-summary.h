#pragma once

#include <string>

#include "linnet/model/model.h"

namespace linnet {

/// What nnet-info --summary prints: a table of the components, in which a block that repeats is
/// shown once. See OutlineNetworks for what the model must be.
std::string ModelSummary(const Model& model);

}  // namespace linnet
