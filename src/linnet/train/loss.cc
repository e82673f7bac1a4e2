#include "linnet/train/loss.h"

#include <cmath>

#include "linnet/base/edit-distance.h"
#include "linnet/decode/greedy.h"
#include "linnet/matrix/ops.h"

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

LossTotals CtcLoss::Evaluate(const Batch& batch, ConstMatrixView output, MatrixView diff) {
  const auto& sequences = batch.layout.Sequences();
  ctc_.Evaluate(output, batch.layout, batch.labels,
                losses_.Resize(static_cast<int>(sequences.size()), 1, output), diff);
  LossTotals totals{.weight = static_cast<double>(output.NumRows())};
  for (const double loss : ToVector<double>(losses_)) totals.loss += loss;
  if (!diff.Empty()) return totals;
  const std::vector<int> path = BestClasses(output);
  for (size_t i = 0; i < sequences.size(); ++i) {
    const auto heard =
        CollapsePath(std::span(path).subspan(sequences[i].first_row, sequences[i].length));
    totals.errors += static_cast<double>(CountEdits(batch.labels[i], heard).Total());
    totals.scored += static_cast<double>(batch.labels[i].size());
  }
  return totals;
}

LossTotals CrossEntropyLoss::Evaluate(const Batch& batch, ConstMatrixView output, MatrixView diff) {
  const int rows = output.NumRows();
  std::vector<Entries::Position> positions;
  std::vector<double> targets;
  std::vector<double> row_weights(rows);  // With the targets' sum, so an empty frame adds nothing.
  for (int row = 0; row < rows; ++row) {
    for (const auto& [id, target] : batch.targets.at(row)) {
      positions.push_back({row, id});
      targets.push_back(target);
      row_weights[row] += batch.weights.at(row) * static_cast<double>(target);
    }
  }
  entries_.Assign(positions, output);
  if (margin_ != 0 && !diff.Empty()) {
    values_.Assign(ViewOf(targets), output.Type(), output.GetDevice());
    ScaleAndShift(values_, -margin_, 0, values_);
    entries_.AddTo(values_, probabilities_.Assign(output));
    output = probabilities_;
  }
  if (input_ == Input::kLogits) {
    Activate(Activation::kSoftmax, output, probabilities_.ResizeLike(output));
    output = probabilities_;
  }
  entries_.Pick(output, values_.Resize(1, static_cast<int>(positions.size()), output));
  const std::vector<double> picked = ToVector<double>(values_);
  const std::vector<int> best = BestClasses(output);

  LossTotals totals;
  for (size_t k = 0; k < positions.size(); ++k) {
    const double weight = row_weights[positions[k].row] * targets[k];
    totals.loss -= weight * std::log(picked[k] + kLeastProbability);
    totals.target_entropy -= weight * std::log(std::abs(targets[k]) + kLeastProbability);
    totals.weight += weight;
    targets[k] = -weight;
  }
  totals.scored = totals.errors = totals.weight;
  for (int row = 0; row < rows; ++row) {
    if (best[row] == BestTarget(batch.targets[row])) totals.errors -= row_weights[row];
  }
  if (diff.Empty()) return totals;
  ScaleRows(
      output,
      values_.Assign(ViewOf(row_weights).Reshaped(rows, 1), output.Type(), output.GetDevice()),
      diff);
  entries_.AddTo(values_.Assign(ViewOf(targets), output.Type(), output.GetDevice()), diff);
  return totals;
}

LossTotals PooledLoss::Evaluate(const Batch& batch, ConstMatrixView output, MatrixView diff) {
  PoolSequences(output, batch.layout, {}, means_.ResizeLike(output));
  const LossTotals totals =
      loss_.Evaluate(batch, means_, diff.Empty() ? diff : means_diff_.ResizeLike(output));
  if (!diff.Empty()) PoolSequences(means_diff_, batch.layout, {}, diff);
  return totals;
}

LossTotals SquaredErrorLoss::Evaluate(const Batch& batch, ConstMatrixView output, MatrixView diff) {
  const int rows = output.NumRows();
  std::vector<Entries::Position> positions;
  std::vector<float> negated;
  for (int row = 0; row < rows; ++row) {
    for (const auto& [id, target] : batch.targets.at(row)) {
      positions.push_back({row, id});
      negated.push_back(-target);
    }
  }
  entries_.Assign(positions, output);
  entries_.AddTo(values_.Assign(ViewOf(negated), output.Type(), output.GetDevice()),
                 errors_.Assign(output));
  RowDots(errors_, errors_, values_.Resize(rows, 1, output));
  LossTotals totals;
  for (int row = 0; const double square : ToVector<double>(values_)) {
    totals.loss += batch.weights.at(row) * square / 2;
    totals.weight += batch.weights[row++];
  }
  if (diff.Empty()) return totals;
  ScaleRows(
      errors_,
      values_.Assign(ViewOf(batch.weights).Reshaped(rows, 1), output.Type(), output.GetDevice()),
      diff);
  return totals;
}

}  // namespace linnet
