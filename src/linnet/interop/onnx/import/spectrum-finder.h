#pragma once

#include "linnet/feat/frontend-options.h"
#include "linnet/interop/onnx/import/network-draft.h"

namespace linnet {

/// A front end that gives what a layer of the draft gives.
struct FoundFrontend {
  int layer;
  FrontendOptions options;
};

/// A power spectrum of the input, which graphs compute with convolutions, with any gain and
/// pre-emphasis before it and any root and filter bank after it. The result must depend on the
/// input only through that.
std::optional<FoundFrontend> FindSpectrum(const NetworkDraft& draft, int result);

/// Samples between -1 and 1 at 16 kHz, to which nothing is done.
FrontendOptions PlainFrontend(const std::string& type);

}  // namespace linnet
