// Names for imported components, after the source's modules.
#pragma once

#include <string>
#include <vector>

#include "linnet/nnet/nnet.h"

namespace linnet {

/// The innermost module that holds all of these dotted names, which may be one of them.
std::string CommonModule(const std::vector<std::string>& names);

/// A source has no module for a residual sum, and often none for an activation. Such a component
/// is named after its kind, in the module of its branch or of the component before it:
/// encoder.layers.0.add2. A network without any name stays as it is.
void NameTheRest(Nnet& nnet);

/// NameTheRest, unless the network has only Kaldi's components. It then loses its names, which
/// Kaldi could not read.
void FinishNames(Nnet& nnet);

}  // namespace linnet
