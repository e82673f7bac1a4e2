#pragma once

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <vector>

namespace linnet {

struct Edits {
  int64_t insertions = 0;
  int64_t deletions = 0;
  int64_t substitutions = 0;

  int64_t Total() const { return insertions + deletions + substitutions; }
};

/// One step of an alignment: an item of the hypothesis alone, of the reference alone, or of
/// each. Of equally good steps, the first here is taken.
enum class EditStep : uint8_t { kInsertion, kDeletion, kPair };

/// The table of edit distances, within a band of diagonals. Its answer is exact if no cheaper
/// alignment could leave the band (Ukkonen, 1985), so the work follows the number of errors.
template <typename Sequence>
class EditBand {
 public:
  /// The band holds every alignment of at most `most_edits` edits. The sequences must outlive this.
  EditBand(const Sequence& reference, const Sequence& hypothesis, int64_t most_edits)
      : reference_(reference),
        hypothesis_(hypothesis),
        below_(std::min((most_edits - (references_ - hypotheses_)) / 2, hypotheses_)),
        width_(below_ + std::min((most_edits + (references_ - hypotheses_)) / 2, references_) + 1) {
  }

  Edits Count() const {
    Row row = FirstRow();
    for (int64_t h = 1; h <= hypotheses_; ++h) Advance(h, row, nullptr);
    const Cell last = row[references_ - hypotheses_ + below_];
    const int64_t insertions = last % kStep;
    const int64_t deletions = insertions + references_ - hypotheses_;
    return {insertions, deletions, last / kEdit - insertions - deletions};
  }

  /// It keeps at most `most_cells` of the table at once, and computes the others again.
  std::vector<EditStep> Steps(int64_t most_cells) const {
    std::vector<EditStep> path;
    int64_t r = references_;
    TraceBack(0, hypotheses_, FirstRow(), most_cells, r, path);
    path.insert(path.end(), r, EditStep::kDeletion);
    return {path.rbegin(), path.rend()};
  }

 private:
  /// From its highest bits down, a cell has its edits, room for its last step, and its insertions.
  /// The least of the ways into a cell is then the best, and ties split between the three kinds as
  /// they do in Kaldi's compute-wer.
  using Cell = int64_t;
  static constexpr Cell kStep = Cell{1} << 30;
  static constexpr Cell kEdit = 4 * kStep;
  static constexpr Cell kStepBits = 3 * kStep;
  static constexpr Cell kOutOfReach = Cell{1} << 62;
  static constexpr Cell Marked(EditStep step) { return static_cast<Cell>(step) * kStep; }

  /// Place p of row h stands for the first p + h - below_ references. The last is a border.
  using Row = std::vector<Cell>;

  Row FirstRow() const {
    Row row(width_ + 1, kOutOfReach);
    for (int64_t place = below_; place < width_; ++place) row[place] = (place - below_) * kEdit;
    return row;
  }

  /// Turns the row before `h` into that one. `steps`, unless it is null, gets each cell's last
  /// step.
  void Advance(int64_t h, Row& row, EditStep* steps) const {
    const auto heard = hypothesis_[h - 1];
    const int64_t shift = h - below_;
    const int64_t end = std::min(width_, references_ - shift + 1);
    Cell left = kOutOfReach;
    for (int64_t place = std::max<int64_t>(-shift, 0); place < end; ++place) {
      const int64_t r = place + shift;
      const bool same = r > 0 && reference_[r - 1] == heard;
      const Cell paired = row[place] + (same ? 0 : kEdit) + Marked(EditStep::kPair);
      const Cell inserted = row[place + 1] + kEdit + Marked(EditStep::kInsertion) + 1;
      const Cell deleted = left + kEdit + Marked(EditStep::kDeletion);
      const Cell best = std::min(std::min(paired, inserted), deleted);
      left = row[place] = best & ~kStepBits;
      if (steps != nullptr) steps[place] = static_cast<EditStep>((best & kStepBits) / kStep);
    }
  }

  /// Adds the steps from row `last`, at `r` references, back to row `first`, which is `row`.
  void TraceBack(int64_t first, int64_t last, Row row, int64_t most_cells, int64_t& r,
                 std::vector<EditStep>& path) const {
    constexpr int64_t kParts = 32;
    const int64_t rows = last - first;
    if (rows > 1 && rows * width_ > most_cells) {
      const int64_t part_rows = (rows + kParts - 1) / kParts;
      std::vector<Row> starts;
      for (int64_t h = first; h < last; ++h) {
        if ((h - first) % part_rows == 0) starts.push_back(row);
        Advance(h + 1, row, nullptr);
      }
      for (; !starts.empty(); starts.pop_back()) {
        const int64_t start = first + (std::ssize(starts) - 1) * part_rows;
        TraceBack(start, std::min(start + part_rows, last), std::move(starts.back()), most_cells, r,
                  path);
      }
      return;
    }
    std::vector<EditStep> steps(rows * width_);
    for (int64_t h = first; h < last; ++h) Advance(h + 1, row, &steps[(h - first) * width_]);
    for (int64_t h = last; h > first;) {
      const EditStep step = steps[(h - 1 - first) * width_ + r - h + below_];
      path.push_back(step);
      if (step != EditStep::kInsertion) --r;
      if (step != EditStep::kDeletion) --h;
    }
  }

  const Sequence& reference_;
  const Sequence& hypothesis_;
  int64_t references_ = std::ssize(reference_);
  int64_t hypotheses_ = std::ssize(hypothesis_);
  int64_t below_;  // Diagonals under the main one.
  int64_t width_;
};

/// The fewest edits that turn `reference` into `hypothesis`.
template <typename Sequence>
Edits CountEdits(const Sequence& reference, const Sequence& hypothesis) {
  for (int64_t most = std::abs(std::ssize(reference) - std::ssize(hypothesis)) + 32;;) {
    const Edits edits = EditBand(reference, hypothesis, most).Count();
    if (edits.Total() <= most) return edits;
    most = std::min(4 * most, edits.Total());
  }
}

/// The steps of that alignment, in memory that follows the sequences' length.
template <typename Sequence>
std::vector<EditStep> AlignEdits(const Sequence& reference, const Sequence& hypothesis,
                                 int64_t most_cells = 1 << 24) {
  return EditBand(reference, hypothesis, CountEdits(reference, hypothesis).Total())
      .Steps(most_cells);
}

}  // namespace linnet
