#include "linnet/train/kaldi/sequence-loss.h"

#include <algorithm>
#include <unordered_map>

#include "linnet/hmm/lattice-sums.h"

namespace linnet {
namespace {

constexpr double kLeastPosterior = 1e-20;

}  // namespace

SequenceLoss::Cells SequenceLoss::ReadCells(const Batch& batch, ConstMatrixView output) {
  Cells cells;
  std::unordered_map<int64_t, int> known;
  const auto cell = [&](int frame, int transition_id) {
    const int pdf = transitions_.Of(transition_id).pdf;
    const auto [entry, is_new] =
        known.try_emplace(int64_t{frame} * transitions_.NumPdfs() + pdf, known.size());
    if (is_new) cells.positions.push_back({frame, pdf});
    return entry->second;
  };
  for (int frame = 0; const int id : batch.labels.front())
    cells.of_frame.push_back(cell(frame++, id));
  for (const Lattice::Arc& arc : batch.lattice->arcs)
    cells.of_arc.push_back(arc.transition_id != 0 ? cell(arc.frame, arc.transition_id) : -1);
  entries_.Assign(cells.positions, output);
  entries_.Pick(output, values_.Resize(1, static_cast<int>(known.size()), output));
  cells.outputs = ToVector<double>(values_);
  for (size_t k = 0; k < known.size() && !offsets_.empty(); ++k)
    cells.outputs[k] += offsets_[cells.positions[k].col];
  cells.diffs.resize(known.size());
  return cells;
}

LossTotals SequenceLoss::Start(const Batch& batch, ConstMatrixView output, MatrixView diff) {
  Cells cells = ReadCells(batch, output);
  std::vector<double> scores;
  for (const Lattice::Arc& arc : batch.lattice->arcs) {
    const int cell = cells.of_arc[scores.size()];
    const double acoustic = (cell >= 0 ? cells.outputs[cell] : 0) -
                            double{options_.old_acoustic_scale} * arc.acoustic_cost;
    scores.push_back(options_.acoustic_scale * acoustic -
                     double{options_.lm_scale} * arc.graph_cost);
  }
  LossTotals totals = options_.criterion == SequenceLossOptions::Criterion::kMmi
                          ? Mmi(*batch.lattice, scores, cells)
                          : ExpectedAccuracy(batch, scores, cells);
  totals.weight = totals.scored = output.NumRows();
  if (diff.Empty()) return totals;
  SetZero(diff);
  entries_.AddTo(values_.Assign(ViewOf(cells.diffs), diff.Type(), diff.GetDevice()), diff);
  return totals;
}

LossTotals SequenceLoss::Mmi(const Lattice& lattice, const std::vector<double>& scores,
                             Cells& cells) const {
  const LatticeSums sums = SumOverPaths(lattice, scores);
  for (size_t arc = 0; arc < scores.size(); ++arc) {
    if (cells.of_arc[arc] >= 0) cells.diffs[cells.of_arc[arc]] += sums.posteriors[arc];
  }
  LossTotals totals{.loss = sums.log_total};
  std::vector<bool> dropped;
  for (const int cell : cells.of_frame) {
    totals.loss -= options_.acoustic_scale * cells.outputs[cell];
    dropped.push_back(options_.drop_frames && cells.diffs[cell] < kLeastPosterior);
    cells.diffs[cell] -= 1;
  }
  for (size_t k = 0; k < cells.diffs.size(); ++k) {
    if (dropped[cells.positions[k].row]) cells.diffs[k] = 0;
  }
  totals.errors = static_cast<double>(std::count(dropped.begin(), dropped.end(), true));
  return totals;
}

LossTotals SequenceLoss::ExpectedAccuracy(const Batch& batch, const std::vector<double>& scores,
                                          Cells& cells) const {
  std::vector<double> gains;
  gains.reserve(scores.size());
  for (const Lattice::Arc& arc : batch.lattice->arcs) {
    const bool correct =
        arc.transition_id != 0 && IsCorrect(arc.transition_id, batch.labels.front()[arc.frame]);
    gains.push_back(correct ? 1 : 0);
  }
  const LatticeSums sums = SumOverPaths(*batch.lattice, scores, gains);
  for (size_t arc = 0; arc < scores.size(); ++arc) {
    if (cells.of_arc[arc] >= 0)
      cells.diffs[cells.of_arc[arc]] -= sums.posteriors[arc] * sums.advantages[arc];
  }
  return {.loss = -sums.mean_gain};
}

bool SequenceLoss::IsCorrect(int transition_id, int aligned_id) const {
  const TransitionModel::Transition& own = transitions_.Of(transition_id);
  const TransitionModel::Transition& aligned = transitions_.Of(aligned_id);
  const auto silent = [this](int which) {
    return std::ranges::count(options_.silence_phones, which) > 0;
  };
  const bool same = options_.criterion == SequenceLossOptions::Criterion::kSmbr
                        ? own.pdf == aligned.pdf
                        : own.phone == aligned.phone;
  if (options_.one_silence_class) return same || (silent(own.phone) && silent(aligned.phone));
  return same && !silent(own.phone);
}

}  // namespace linnet
