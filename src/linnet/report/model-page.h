#pragma once

#include <string>

#include "linnet/model/model.h"

namespace linnet {

/// What nnet-info --report writes: a drawing of each network with its branches, sizes and weights,
/// on a page that needs no other file. See OutlineNetworks for what the model must be.
std::string ModelPage(const std::string& title, const Model& model);

}  // namespace linnet
