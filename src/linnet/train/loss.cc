#include "linnet/train/loss.h"

#include <cmath>
#include <numeric>

#include "linnet/base/edit-distance.h"
#include "linnet/decode/greedy.h"
#include "linnet/matrix/ops/basic.h"

namespace linnet {
namespace {

constexpr double kLeastProbability = 1e-20;

/// The first class of the greatest weight, as in a dense row of targets.
int BestTarget(const Posterior::value_type& frame) {
  std::pair<int, float> best = {0, 0};
  for (const auto& [id, weight] : frame) {
    if (weight > best.second || (weight == best.second && id < best.first)) best = {id, weight};
  }
  return best.first;
}

}  // namespace

void Loss::Backward(Gradients& gradients, MatrixView diff) {
  if (gradients.loss_scale != 1) ScaleAndShift(diff, gradients.loss_scale, 0, diff);
}

LossTotals CtcLoss::Start(const Batch& batch, ConstMatrixView output, MatrixView diff) {
  const SequenceLayout layout = batch.OutputLayout();
  const auto& sequences = layout.Sequences();
  ctc_.Evaluate(output, layout, batch.labels,
                losses_.Resize(static_cast<int>(sequences.size()), 1, output), diff);
  LossTotals totals{.weight = static_cast<double>(output.NumRows())};
  sums_.Add(losses_.View().Reshaped(1, losses_.NumRows()));
  if (!diff.Empty()) return totals;
  const std::vector<int> path = BestClasses(output);
  for (size_t i = 0; i < sequences.size(); ++i) {
    const auto heard = CollapsePath(
        std::span(path).subspan(sequences[i].first_row, sequences[i].length), ctc_.Blank());
    totals.errors += static_cast<double>(CountEdits(batch.labels[i], heard).Total());
    totals.scored += static_cast<double>(batch.labels[i].size());
  }
  return totals;
}

LossTotals CtcLoss::Collect() {
  const std::vector<double> sums = sums_.Take();
  return sums.empty() ? LossTotals() : LossTotals{.loss = sums[0]};
}

void SparseTargets::AddTo(const Posterior& targets, double factor, MatrixView matrix) {
  std::vector<Entries::Position> positions;
  std::vector<double> values;
  for (int row = 0; row < matrix.NumRows(); ++row) {
    for (const auto& [id, target] : targets.at(row)) {
      positions.push_back({row, id});
      values.push_back(factor * target);
    }
  }
  entries_.Assign(positions, matrix);
  entries_.AddTo(values_.Assign(ViewOf(values), matrix.Type(), matrix.GetDevice()), matrix);
}

LossTotals CrossEntropyLoss::Start(const Batch& batch, ConstMatrixView output, MatrixView diff) {
  const int rows = output.NumRows();
  if (margin_ != 0 && !diff.Empty()) {
    targets_.AddTo(batch.targets, -margin_, lowered_.Assign(output));
    output = lowered_;
  }
  LossTotals totals;
  for (int row = 0; row < rows; ++row) {
    const Posterior::value_type& targets = batch.targets.at(row);
    double row_weight = 0;  // With the targets' sum, so an empty frame adds nothing.
    for (const auto& [id, target] : targets) row_weight += batch.weights.at(row) * double{target};
    kernel_.AddRow(row_weight, BestTarget(targets));
    for (const auto& [id, target] : targets) {
      const double weight = row_weight * target;
      kernel_.AddTarget(id, weight);
      totals.target_entropy -= weight * std::log(std::abs(target) + kLeastProbability);
      totals.weight += weight;
    }
  }
  kernel_.Evaluate(output, input_ == Input::kLogits, results_.Resize(2, rows, output), diff);
  sums_.Add(results_);
  totals.scored = totals.errors = totals.weight;  // Until Collect takes off those that are right.
  return totals;
}

LossTotals CrossEntropyLoss::Collect() {
  const std::vector<double> sums = sums_.Take();
  return sums.empty() ? LossTotals() : LossTotals{.loss = sums[0], .errors = -sums[1]};
}

LossTotals PooledLoss::Start(const Batch& batch, ConstMatrixView output, MatrixView diff) {
  const SequenceLayout layout = batch.OutputLayout();
  PoolSequences(output, layout, {}, means_.ResizeLike(output));
  const LossTotals totals =
      loss_.Start(batch, means_, diff.Empty() ? diff : means_diff_.ResizeLike(output));
  if (!diff.Empty()) PoolSequences(means_diff_, layout, {}, diff);
  return totals;
}

LossTotals PooledLoss::Collect() { return loss_.Collect(); }

LossTotals OneLogitLoss::Start(const Batch& batch, ConstMatrixView output, MatrixView diff) {
  const MatrixView pairs = pairs_.Resize(output.NumRows(), 2, output);
  SetZero(pairs);
  Copy(output, pairs.Cols(1, 1));
  const LossTotals totals =
      loss_.Start(batch, pairs, diff.Empty() ? diff : pairs_diff_.ResizeLike(pairs));
  if (!diff.Empty()) Copy(pairs_diff_.View().Cols(1, 1), diff);
  return totals;
}

LossTotals SquaredErrorLoss::Start(const Batch& batch, ConstMatrixView output, MatrixView diff) {
  const int rows = output.NumRows();
  targets_.AddTo(batch.targets, -1, errors_.Assign(output));
  weights_.Assign(ViewOf(batch.weights).Reshaped(rows, 1), output.Type(), output.GetDevice());
  RowDots(errors_, errors_, squares_.Resize(rows, 1, output));
  MultiplyElements(squares_, weights_, squares_);
  sums_.Add(squares_.View().Reshaped(1, rows));
  if (!diff.Empty()) ScaleRows(errors_, weights_, diff);
  return {.weight = std::accumulate(batch.weights.begin(), batch.weights.end(), 0.0)};
}

LossTotals SquaredErrorLoss::Collect() {
  const std::vector<double> sums = sums_.Take();
  return sums.empty() ? LossTotals() : LossTotals{.loss = sums[0] / 2};
}

}  // namespace linnet
