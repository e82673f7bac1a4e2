#pragma once

#include "linnet/model/model.h"

namespace linnet {

/// The value of the option look-ahead that leaves a model as it is.
inline constexpr float kOwnLookAhead = -1;

/// Sizes the chunks of a transducer's attention so that a chunk's first row sees this many seconds
/// ahead. Throws unless the model was trained so.
void SetLookAhead(Model& model, float seconds);

}  // namespace linnet
