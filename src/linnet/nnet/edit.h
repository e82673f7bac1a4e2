// The changes that nnet-copy and its like make to a network.
#pragma once

#include "linnet/nnet/nnet.h"

namespace linnet {

/// In nested networks too.
void SetDropoutRate(Nnet& nnet, float rate);

}  // namespace linnet
