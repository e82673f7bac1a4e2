#pragma once

#include <string>
#include <vector>

namespace linnet {

std::vector<std::string> WorkloadNames();
/// Throws if there is no such workload.
bool IsTrainingWorkload(const std::string& name);

/// Frames per second on the default device: the best of several runs, with no file read or written.
/// A training step is the forward pass, cross-entropy, the backward pass and a momentum update.
double MeasureWorkload(const std::string& name);

}  // namespace linnet
