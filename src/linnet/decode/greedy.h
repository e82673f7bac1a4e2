// Greedy CTC decoding: each frame's likeliest symbol, with repeats merged and blanks dropped.
#pragma once

#include <span>
#include <vector>

#include "linnet/decode/search.h"

namespace linnet {

/// Follows a CTC path a frame at a time.
class CtcPath {
 public:
  explicit CtcPath(int blank) : blank_(blank), latest_(blank) {}

  /// Moves on to a frame with this symbol. Returns whether that starts a label, being neither the
  /// blank nor a repeat.
  bool Step(int symbol) {
    const bool starts_label = symbol != blank_ && symbol != latest_;
    latest_ = symbol;
    return starts_label;
  }
  /// The same, with the frame's likeliest symbol.
  bool StepToBest(std::span<const float> scores);

  int Latest() const { return latest_; }
  bool IsAtBlank() const { return latest_ == blank_; }

 private:
  int blank_;
  int latest_;
};

/// Each row's best class, on the CPU.
std::vector<int> BestClasses(ConstMatrixView scores);

/// The labels that a whole path spells.
std::vector<int> CollapsePath(std::span<const int> path, int blank = 0);

/// The words of the best path. A word's confidence is the geometric mean of its symbols'
/// probabilities. The symbols must outlive it.
std::unique_ptr<Search> NewGreedySearch(const Symbols& symbols, FrameTimes times);

}  // namespace linnet
