#pragma once

#include <string>
#include <vector>

#include "linnet/base/function-ref.h"

namespace linnet {

/// For one call on the default device, in the best of several runs.
double BestSecondsOf(FunctionRef<void()> work);

std::vector<std::string> WorkloadNames();
/// Throws if there is no such workload.
bool IsTrainingWorkload(const std::string& name);

/// Frames per second on the default device: the best of several runs, with no file read or written.
/// A training step is the forward pass, cross-entropy, the backward pass and a momentum update.
/// The Conformer's has CTC, clipping and AdamW, and its frames are those of the input.
double MeasureWorkload(const std::string& name);

}  // namespace linnet
