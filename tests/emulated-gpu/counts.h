#pragma once

namespace linnet::emulated {

/// What the emulated GPU has been asked for so far.
struct Counts {
  int allocations = 0;
  int waits = 0;
  int kernels = 0;  // Started one by one, not in a graph.
  int loops = 0;    // Launches of the time loop, in a graph or not.
  int graphs = 0;
};

}  // namespace linnet::emulated

extern "C" linnet::emulated::Counts* LinnetEmulatedCounts();
