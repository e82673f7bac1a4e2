#pragma once

#include <memory>
#include <string>
#include <vector>

#include "linnet/io/tables/table-values.h"
#include "linnet/matrix/cu-matrix.h"
#include "linnet/matrix/sequence-layout.h"

namespace linnet {

struct Lattice;

/// The input and targets of one training step. A loss reads the targets of its own kind.
struct Batch {
  CuMatrix<float> features{Device::Cpu()};
  SequenceLayout layout;          // Of the features.
  FrameMap frame_map;             // From them to the rows of the network's output.
  std::vector<std::string> keys;  // For messages.

  std::vector<std::vector<int>> labels;    // For each sequence.
  Posterior targets;                       // For each output row, with no class twice.
  std::vector<float> weights;              // For each output row.
  std::shared_ptr<const Lattice> lattice;  // Of a batch's one utterance.

  /// The rows that Kaldi's padded batch would have, which scale its penalties; 0 for no padding.
  int64_t padded_rows = 0;

  SequenceLayout OutputLayout() const { return layout.Mapped(frame_map); }

  /// Empties the batch, and keeps its memory.
  void Clear() {
    features.Resize(0, 0);
    keys.clear();
    labels.clear();
    targets.clear();
    weights.clear();
    lattice = nullptr;
    padded_rows = 0;
  }
};

class BatchSource {
 public:
  virtual ~BatchSource() = default;

  /// Fills an empty batch. False at the end of the epoch. It may be called on another thread,
  /// during the step before.
  virtual bool Next(Batch& batch) = 0;
};

}  // namespace linnet
