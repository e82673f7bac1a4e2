#pragma once

#include "linnet/feat/frontend-options.h"

namespace linnet {

/// Log mel energies as PyTorch and librosa give them: a frame is centred on every `hop` samples,
/// and the triangles have equal areas on Slaney's scale. There is a frame for each whole hop.
FrontendOptions CentredLogMel(int rate, int window, int fft_size, int hop, int bands);

}  // namespace linnet
