// Which layers int8 would harm.
#pragma once

#include "linnet/nnet/nnet.h"

namespace linnet {

/// The first component with a matrix of weights, unless the features are normalised before it, and
/// otherwise -1. Eight bits on one scale for a frame lose the small features beside the large ones.
int FirstProductOnRawFeatures(const Nnet& nnet);

}  // namespace linnet
