#include "linnet/matrix/ops/losses.h"

#include <utility>

#include "linnet/matrix/cu-matrix.h"
#include "linnet/matrix/ops/launch.h"

namespace linnet {

void CrossEntropy::AddRow(double weight, int best_class) {
  starts_.push_back(static_cast<int>(classes_.size()));
  best_classes_.push_back(best_class);
  row_weights_.push_back(weight);
}

void CrossEntropy::AddTarget(int target_class, double weight) {
  classes_.push_back(target_class);
  target_weights_.push_back(weight);
}

void CrossEntropy::Evaluate(ConstMatrixView output, bool logits, MatrixView results,
                            MatrixView diff) {
  const int rows = output.NumRows();
  const auto targets = static_cast<int>(classes_.size());
  // Each kind of table goes to the device in one piece.
  std::vector<int> indices = std::exchange(starts_, {});
  indices.push_back(targets);
  for (auto* part : {&best_classes_, &classes_}) {
    indices.insert(indices.end(), part->begin(), part->end());
    part->clear();
  }
  std::vector<double> weights = std::exchange(row_weights_, {});
  weights.insert(weights.end(), target_weights_.begin(), target_weights_.end());
  target_weights_.clear();
  Require(std::ssize(weights) == rows + targets,
          "CrossEntropy: found targets for {} rows, expected {}", weights.size() - targets, rows);
  for (const int target : std::span(indices).last(targets))
    Require(target >= 0 && target < output.NumCols(),
            "CrossEntropy: found the class {}, expected 0 to {}", target, output.NumCols() - 1);

  const Operation op("CrossEntropy", output);
  const int32_t* starts =
      op.Indices(indices_.Assign(ViewOf(indices), DataType::kInt32, output.GetDevice()));
  const int32_t* best_classes = starts + rows + 1;
  const ConstMatrixView all_weights =
      weights_.Assign(ViewOf(weights), output.Type(), output.GetDevice());
  op.Run(kernels::CrossEntropy{{},
                               op.In(output),
                               logits,
                               starts,
                               best_classes + rows,
                               best_classes,
                               op.In(all_weights.Cols(0, rows), 1, rows),
                               op.In(all_weights.Cols(rows, targets), 1, targets),
                               op.Out(results, 2, rows),
                               diff.Empty() ? kernels::Out{} : op.Out(diff)});
}

void RunningSums::Add(ConstMatrixView rows) {
  if (!std::exchange(added_, true))
    SetZero(sums_.Resize(1, rows.NumRows(), DataType::kDouble, rows.GetDevice()));
  const Operation op("AddRowSums", rows);
  op.Run(kernels::AddRowSums{
      {},
      op.In(rows, sums_.NumCols(), rows.NumCols()),
      op.Objects(reinterpret_cast<double*>(sums_.View().Data()), sums_.NumCols())});
}

std::vector<double> RunningSums::Take() {
  return std::exchange(added_, false) ? ToVector<double>(sums_) : std::vector<double>();
}

}  // namespace linnet
