#pragma once

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <limits>
#include <vector>

namespace linnet {

struct Edits {
  int64_t insertions = 0;
  int64_t deletions = 0;
  int64_t substitutions = 0;

  int64_t Total() const { return insertions + deletions + substitutions; }
};

/// One step of an alignment: an item of each sequence, of the hypothesis alone, or of the
/// reference.
enum class EditStep : uint8_t { kPair, kInsertion, kDeletion };

/// The table of edit distances, within a band of diagonals. Its answer is exact if no cheaper
/// alignment could leave the band (Ukkonen, 1985), so the work follows the number of errors.
class EditBand {
 public:
  /// The band holds every alignment of at most `most_edits` edits.
  EditBand(int64_t references, int64_t hypotheses, int64_t most_edits, bool keeps_steps)
      : references_(references),
        hypotheses_(hypotheses),
        below_(std::min((most_edits - (references - hypotheses)) / 2, hypotheses)),
        width_(below_ + std::min((most_edits + (references - hypotheses)) / 2, references) + 1),
        steps_(keeps_steps ? (hypotheses + 1) * width_ : 0) {}

  template <typename Sequence>
  Edits Fill(const Sequence& reference, const Sequence& hypothesis) {
    // Place p of row h stands for the first p + h - below_ references. The last is a border.
    std::vector<Cell> row(width_ + 1);
    for (int64_t place = below_; place < width_; ++place) row[place] = {place - below_, 0};
    for (int64_t h = 1; h <= hypotheses_; ++h) {
      Cell left;
      const int64_t end = std::min(width_, references_ - h + below_ + 1);
      for (int64_t place = std::max<int64_t>(below_ - h, 0); place < end; ++place) {
        const int64_t r = place + h - below_;
        const bool same = r > 0 && reference[r - 1] == hypothesis[h - 1];
        const Cell paired{row[place].edits + (same ? 0 : 1), row[place].insertions};
        const Cell inserted{row[place + 1].edits + 1, row[place + 1].insertions + 1};
        const Cell deleted{left.edits + 1, left.insertions};
        // Ties split between the three kinds as they do in Kaldi's compute-wer.
        const bool deletes = deleted.edits < inserted.edits;
        const Cell gap = deletes ? deleted : inserted;
        const bool pairs = paired.edits < gap.edits;
        left = row[place] = pairs ? paired : gap;
        const EditStep gap_step = deletes ? EditStep::kDeletion : EditStep::kInsertion;
        Note(h * width_ + place, pairs, gap_step);
      }
    }
    const Cell last = row[references_ - hypotheses_ + below_];
    const int64_t deletions = last.insertions + references_ - hypotheses_;
    return {last.insertions, deletions, last.edits - last.insertions - deletions};
  }

  /// After Fill.
  std::vector<EditStep> Steps() const {
    std::vector<EditStep> path;
    for (int64_t r = references_, h = hypotheses_; r + h > 0;) {
      const EditStep step = h == 0 ? EditStep::kDeletion : steps_[h * width_ + r - h + below_];
      path.push_back(step);
      if (step != EditStep::kInsertion) --r;
      if (step != EditStep::kDeletion) --h;
    }
    return {path.rbegin(), path.rend()};
  }

 private:
  struct Cell {
    int64_t edits = std::numeric_limits<int64_t>::max() / 2;  // Out of reach.
    int64_t insertions = 0;
  };

  void Note(int64_t cell, bool pairs, EditStep gap) {
    if (!steps_.empty()) steps_[cell] = pairs ? EditStep::kPair : gap;
  }

  int64_t references_;
  int64_t hypotheses_;
  int64_t below_;  // Diagonals under the main one.
  int64_t width_;
  std::vector<EditStep> steps_;
};

/// The fewest edits that turn `reference` into `hypothesis`.
template <typename Sequence>
Edits CountEdits(const Sequence& reference, const Sequence& hypothesis) {
  const int64_t references = std::ssize(reference);
  const int64_t hypotheses = std::ssize(hypothesis);
  for (int64_t most = std::abs(references - hypotheses) + 32;;) {
    const Edits edits =
        EditBand(references, hypotheses, most, /*keeps_steps=*/false).Fill(reference, hypothesis);
    if (edits.Total() <= most) return edits;
    most = std::min(4 * most, edits.Total());
  }
}

/// The steps of that alignment.
template <typename Sequence>
std::vector<EditStep> AlignEdits(const Sequence& reference, const Sequence& hypothesis) {
  EditBand band(std::ssize(reference), std::ssize(hypothesis),
                CountEdits(reference, hypothesis).Total(), /*keeps_steps=*/true);
  band.Fill(reference, hypothesis);
  return band.Steps();
}

}  // namespace linnet
