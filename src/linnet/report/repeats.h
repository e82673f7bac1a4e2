#pragma once

#include <vector>

#include "linnet/report/outline.h"

namespace linnet {

/// Some layers in a row, and how often they come one after another.
struct LayerBlock {
  /// The index of a layer, by which time round it is and its place in the block, both from 0.
  int At(int time, int place) const { return first + time * size + place; }
  bool operator==(const LayerBlock&) const = default;

  int first;
  int size;
  int times = 1;
};

/// Cuts a network into blocks that repeat, and the layers between them. Layers are alike if they
/// have the same kind, sizes and branches. Their names, options, weights and precision may differ.
std::vector<LayerBlock> FindRepeats(const NetworkOutline& network);

}  // namespace linnet
