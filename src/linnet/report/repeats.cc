#include "linnet/report/repeats.h"

#include <algorithm>
#include <map>

namespace linnet {
namespace {

/// The same text for layers that are built alike, apart from where their branches start.
std::string BuildOf(const LayerOutline& layer) {
  const Component& component = *layer.component;
  std::string build =
      fmt::format("{} {} {}", component.Marker(), component.InputDim(), component.OutputDim());
  for (const OptionOutline& option : layer.options) build += " " + option.name;
  for (const WeightsOutline& weights : layer.weights)
    build += fmt::format(" {}x{}", weights.values.NumRows(), weights.values.NumCols());
  // A summary shows the first block's nested networks for all, so their options count too.
  for (const NetworkOutline& network : layer.nested) {
    build += " {";
    for (const LayerOutline& inner : network.layers) {
      build += fmt::format(" {} from {}", BuildOf(inner), inner.source);
      for (const OptionOutline& option : inner.options) build += " " + option.value;
      for (const WeightsOutline& weights : inner.weights) build += weights.precision;
    }
    build += " }";
  }
  return build;
}

class RepeatFinder {
 public:
  explicit RepeatFinder(const NetworkOutline& network) : network_(network) {
    std::map<std::string, int> ids;
    for (const LayerOutline& layer : network.layers) {
      const auto new_id = static_cast<int>(ids.size());
      builds_.push_back(ids.try_emplace(BuildOf(layer), new_id).first->second);
    }
  }

  /// Folds the repeat that saves most, and then looks on either side of it.
  void Cut(int first, int end, std::vector<LayerBlock>& blocks) const {
    if (first == end) return;
    const LayerBlock best = BestRepeat(first, end);
    if (Saving(best) < kLeastSaving) {
      blocks.push_back({first, end - first});
      return;
    }
    Cut(first, best.first, blocks);
    blocks.push_back(best);
    Cut(best.At(best.times, 0), end, blocks);
  }

 private:
  // In layers. A smaller fold saves no more lines than its heading takes.
  static constexpr int kLeastSaving = 3;
  // This bounds the search's time. A conformer's block has under 40 layers.
  static constexpr int kLargestBlock = 256;

  static int Saving(const LayerBlock& block) { return (block.times - 1) * block.size; }

  /// Both must use values that lie equally far back, or the very same value, or none.
  bool AreAlike(int earlier, int later) const {
    if (builds_[earlier] != builds_[later]) return false;
    const int one = network_.layers[earlier].source;
    const int other = network_.layers[later].source;
    return one == other || (one >= 0 && other - one == later - earlier);
  }

  LayerBlock BestRepeat(int first, int end) const {
    LayerBlock best{first, 0};
    int slack = 0;
    for (int size = 1; size <= std::min((end - first) / 2, kLargestBlock); ++size) {
      // Each layer from `start` up to `index` is like the one that comes `size` after it.
      int start = first;
      for (int index = first; index + size <= end; ++index) {
        if (index + size < end && AreAlike(index, index + size)) continue;
        const int span = index - start + size;
        if (const LayerBlock block{start, size, span / size}; Saving(block) > Saving(best)) {
          best = block;
          slack = span % size;
        }
        start = index + 1;
      }
    }
    best.first = BestStart(best.first, best.first + slack);
    return best;
  }

  /// Where a pattern does not end with a whole block, its blocks may start at several places. The
  /// natural one parts no branch, and opens a branch or has weights.
  int BestStart(int earliest, int latest) const {
    const auto merits = [this](int index) {
      const LayerOutline& layer = network_.layers[index];
      return std::tuple(network_.nnet->CanCutBefore(index),
                        layer.component->GetWiring().kind == Wiring::Kind::kKeep,
                        layer.parameters > 0);
    };
    int best = earliest;
    for (int index = earliest + 1; index <= latest; ++index) {
      if (merits(index) > merits(best)) best = index;
    }
    return best;
  }

  const NetworkOutline& network_;
  std::vector<int> builds_;  // Of each layer. Those that are built alike have the same.
};

}  // namespace

std::vector<LayerBlock> FindRepeats(const NetworkOutline& network) {
  std::vector<LayerBlock> blocks;
  RepeatFinder(network).Cut(0, static_cast<int>(network.layers.size()), blocks);
  return blocks;
}

}  // namespace linnet
