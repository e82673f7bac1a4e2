// What losses need in order to leave the host out of a training step.
#pragma once

#include <vector>

#include "linnet/matrix/matrix-buffer.h"

namespace linnet {

/// Softmax, cross-entropy, its derivative and the frame's best class, in one kernel.
class CrossEntropy {
 public:
  /// Each row's targets follow a call of this. `best_class` is the one that counts as right.
  void AddRow(double weight, int best_class);
  /// No class may come twice in a row.
  void AddTarget(int target_class, double weight);

  /// Takes the rows that were added. `results` gets a row of their losses, and one of the weights
  /// of those that are right. `diff`, unless it is empty, gets the derivative at the logits.
  void Evaluate(ConstMatrixView output, bool logits, MatrixView results, MatrixView diff);

 private:
  std::vector<int> starts_, classes_, best_classes_;
  std::vector<double> row_weights_, target_weights_;
  MatrixBuffer indices_, weights_;
};

/// Sums in double that stay on the device until they are asked for.
class RunningSums {
 public:
  /// A sum for each row.
  void Add(ConstMatrixView rows);
  /// Waits for the device, and starts again from zero. Empty if nothing was added.
  std::vector<double> Take();

 private:
  MatrixBuffer sums_;
  bool added_ = false;
};

}  // namespace linnet
