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

/// Finds the best alignment by following each diagonal of the table of edit distances as far as
/// 0, 1, 2 and more edits can reach (Ukkonen, 1985). So the work follows the square of the errors,
/// and not the length. Diagonal k has the cells with k more references than hypotheses.
template <typename Sequence>
class EditAligner {
 public:
  /// The sequences must outlive this. To save memory, it keeps only one front in `spacing`, and
  /// computes the others again on the way back.
  EditAligner(const Sequence& reference, const Sequence& hypothesis, int spacing)
      : reference_(reference), hypothesis_(hypothesis), spacing_(spacing) {}

  std::vector<EditStep> Steps() const {
    // No alignment needs more edits than the longer sequence has items.
    Cell cell{references_, references_ - hypotheses_, std::max(references_, hypotheses_)};
    std::vector<Front> kept;
    Front front{.reach = {PastMatches(0, 0)}};
    while (!front.Reaches(cell.references, cell.diagonal)) {
      Front next = FrontAfter(front, cell);
      if (front.edits % spacing_ == 0) kept.push_back(std::move(front));
      front = std::move(next);
    }
    cell.edits = front.edits;

    std::vector<EditStep> path;
    path.reserve(references_ + cell.edits);
    for (; !kept.empty(); kept.pop_back()) {
      std::vector<Front> fronts;
      fronts.push_back(std::move(kept.back()));
      while (fronts.back().edits + 1 < cell.edits)
        fronts.push_back(FrontAfter(fronts.back(), cell));
      for (; !fronts.empty(); fronts.pop_back()) StepBackTo(fronts.back(), cell, path);
    }
    path.insert(path.end(), cell.references, EditStep::kPair);
    std::ranges::reverse(path);
    return path;
  }

 private:
  struct Cell {
    int references, diagonal, edits;
  };

  /// How many references some number of edits can get through, on each of a range of diagonals.
  struct Front {
    int edits = 0;
    int first_diagonal = 0;
    std::vector<int> reach;

    int ReachOn(int diagonal) const {
      constexpr int kNowhere = -2;
      const auto index = static_cast<size_t>(diagonal - first_diagonal);
      return index < reach.size() ? reach[index] : kNowhere;
    }
    bool Reaches(int references, int diagonal) const { return ReachOn(diagonal) >= references; }
  };

  int PastMatches(int references, int diagonal) const {
    const int end = std::min(references_, hypotheses_ + diagonal);
    while (references < end && reference_[references] == hypothesis_[references - diagonal])
      ++references;
    return std::min(references, end);
  }

  /// With one more edit, on the diagonals from which the goal can still be reached.
  Front FrontAfter(const Front& before, const Cell& goal) const {
    const int edits = before.edits + 1;
    const int first = std::max(-edits, goal.diagonal - (goal.edits - edits));
    const int last = std::min(edits, goal.diagonal + (goal.edits - edits));
    Front front{edits, first, std::vector<int>(last - first + 1)};
    for (int diagonal = first; diagonal <= last; ++diagonal) {
      const int inserted = before.ReachOn(diagonal + 1);
      const int deleted = before.ReachOn(diagonal - 1) + 1;
      const int substituted = before.ReachOn(diagonal) + 1;
      front.reach[diagonal - first] =
          PastMatches(std::max(std::max(inserted, deleted), substituted), diagonal);
    }
    return front;
  }

  /// Moves the cell back through matches and one edit, onto the front that has one edit fewer.
  /// Ties split between the three kinds as they do in Kaldi's compute-wer.
  void StepBackTo(const Front& front, Cell& cell, std::vector<EditStep>& path) const {
    auto& [references, diagonal, edits] = cell;
    --edits;
    while (true) {
      if (references > diagonal && front.Reaches(references, diagonal + 1)) {
        path.push_back(EditStep::kInsertion);
        ++diagonal;
        return;
      }
      --references;
      if (front.Reaches(references, diagonal - 1)) {
        path.push_back(EditStep::kDeletion);
        --diagonal;
        return;
      }
      path.push_back(EditStep::kPair);
      if (reference_[references] != hypothesis_[references - diagonal]) return;
    }
  }

  const Sequence& reference_;
  const Sequence& hypothesis_;
  int spacing_;
  int references_ = static_cast<int>(std::size(reference_));
  int hypotheses_ = static_cast<int>(std::size(hypothesis_));
};

/// The steps of the alignment with the fewest edits that turn `reference` into `hypothesis`.
template <typename Sequence>
std::vector<EditStep> AlignEdits(const Sequence& reference, const Sequence& hypothesis) {
  constexpr int kSpacing = 512;
  return EditAligner(reference, hypothesis, kSpacing).Steps();
}

template <typename Sequence>
Edits CountEdits(const Sequence& reference, const Sequence& hypothesis) {
  Edits edits;
  auto wanted = std::begin(reference);
  auto heard = std::begin(hypothesis);
  for (const EditStep step : AlignEdits(reference, hypothesis)) {
    if (step == EditStep::kInsertion) {
      ++edits.insertions;
      ++heard;
    } else if (step == EditStep::kDeletion) {
      ++edits.deletions;
      ++wanted;
    } else if (*wanted++ != *heard++) {
      ++edits.substitutions;
    }
  }
  return edits;
}

}  // namespace linnet
