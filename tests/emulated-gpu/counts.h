#pragma once

#include <cstdint>
#include <vector>

namespace linnet::emulated {

/// What the emulated GPU has been asked for so far.
struct Counts {
  struct Grid {
    int64_t blocks;
    int64_t threads;
  };

  int allocations = 0;
  int waits = 0;
  int kernels = 0;  // Started one by one, not in a graph.
  int loops = 0;    // Launches of the time loop, in a graph or not.
  int products = 0;
  int graphs = 0;
  int64_t peak_bytes = 0;   // In use just after an allocation.
  std::vector<Grid> grids;  // Of each kernel, if the card is idle.
};

}  // namespace linnet::emulated

extern "C" linnet::emulated::Counts* LinnetEmulatedCounts();
