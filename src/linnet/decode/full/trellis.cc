#include "linnet/decode/full/trellis.h"

#include <algorithm>
#include <array>

namespace linnet {
namespace {

class Trellis {
 public:
  Trellis(std::span<const float> log_probs, int columns, std::span<const TrellisState> states,
          SkipCost skip_cost)
      : log_probs_(log_probs),
        columns_(columns),
        frames_(std::ssize(log_probs) / columns),
        states_(states),
        skip_cost_(skip_cost) {
    constexpr int64_t kMostCells = 2'000'000'000;
    constexpr int64_t kNarrowest = 8192;
    width_ = std::min(std::ssize(states_),
                      std::max(kMostCells / std::max<int64_t>(frames_, 1), kNarrowest));
  }

  std::vector<int64_t> BestPath() const {
    constexpr int64_t kStretch = 512;
    Row row{0, std::vector<float>(width_, kImpossible)};
    row.scores[0] = 0;
    std::vector<Row> kept;
    std::vector<uint8_t> steps(std::min(kStretch, frames_) * width_);
    for (int64_t frame = 0; frame < frames_; ++frame) {
      if (frame % kStretch == 0) kept.push_back(row);
      Advance(frame, row, steps);
    }
    int64_t state = std::ssize(states_) - 1;
    for (const int64_t earlier : {state - 1, state - 2}) {
      if (row.At(earlier) > row.At(state)) state = earlier;
    }
    if (row.At(state) <= kImpossible / 2) return {};
    std::vector<int64_t> path(frames_);
    std::vector<int64_t> first_states(kStretch);
    for (; !kept.empty(); kept.pop_back()) {
      const int64_t first = (std::ssize(kept) - 1) * kStretch;
      const int64_t count = std::min(kStretch, frames_ - first);
      for (int64_t index = 0; index < count; ++index) {
        Advance(first + index, kept.back(), std::span(steps).subspan(index * width_));
        first_states[index] = kept.back().first_state;
      }
      for (int64_t index = count - 1; index >= 0; --index) {
        path[first + index] = state;
        state -= StepTo(state - first_states[index], std::span(steps).subspan(index * width_));
      }
    }
    return path;
  }

 private:
  static constexpr float kImpossible = -1e30F;
  // A byte for each state and frame holds how many states back its best path has come from, or
  // kSkipped. That skip has come from the nearest earlier state that has kSkipStart added.
  static constexpr uint8_t kSkipped = 4;
  static constexpr uint8_t kSkipStart = 8;

  struct Row {
    int64_t first_state;
    std::vector<float> scores;  // Beneath the best one.
    int64_t best_state = 0;

    float At(int64_t state) const {
      const int64_t place = state - first_state;
      return place >= 0 && place < std::ssize(scores) ? scores[place] : kImpossible;
    }
  };

  static int64_t StepTo(int64_t place, std::span<const uint8_t> steps) {
    if ((steps[place] & kSkipped) == 0) return steps[place] % kSkipStart;
    int64_t step = 1;
    while ((steps[place - step] & kSkipStart) == 0) ++step;
    return step;
  }

  /// `steps` gets where each state's best path has come from.
  void Advance(int64_t frame, Row& row, std::span<uint8_t> steps) const {
    const int64_t states = std::ssize(states_);
    const int64_t least_useful = states - 3 * (frames_ - frame);  // An earlier one cannot finish.
    const int64_t wanted = std::max(row.best_state - width_ / 2, least_useful - width_ / 2);
    Row next{std::clamp(wanted, row.first_state, states - width_), std::vector<float>(width_)};
    const float* const emissions = &log_probs_[frame * columns_];
    const float top = row.At(row.best_state);
    // The scores of the frame before, in this state and the three before it.
    std::array<float, 4> before = {row.At(next.first_state - 1), row.At(next.first_state - 2),
                                   row.At(next.first_state - 3)};
    float best = kImpossible;
    float skipping = kImpossible;  // The best score of a skip to this state.
    for (int64_t place = 0; place < width_; ++place) {
      const int64_t index = next.first_state + place;
      const TrellisState& state = states_[index];
      before = {row.At(index), before[0], before[1], before[2]};
      float arriving = before[0];
      steps[place] = 0;
      for (int step = 1; step <= state.longest_step; ++step) {
        if (before[step] - state.entry_cost <= arriving) continue;
        arriving = before[step] - state.entry_cost;
        steps[place] = step;
      }
      skipping -= skip_cost_.per_state;
      if (state.is_boundary) {
        if (skipping > arriving) {
          arriving = skipping;
          steps[place] = kSkipped;
        }
        if (before[0] - skip_cost_.once > skipping) {
          skipping = before[0] - skip_cost_.once;
          steps[place] |= kSkipStart;
        }
      }
      const float score = std::max(arriving - top + emissions[state.column], kImpossible);
      next.scores[place] = score;
      if (score > best) {
        best = score;
        next.best_state = index;
      }
    }
    row = std::move(next);
  }

  std::span<const float> log_probs_;
  int columns_;
  int64_t frames_;
  std::span<const TrellisState> states_;
  SkipCost skip_cost_;
  int64_t width_;
};

}  // namespace

std::vector<int64_t> BestPath(std::span<const float> log_probs, int columns,
                              std::span<const TrellisState> states, SkipCost skip_cost) {
  return Trellis(log_probs, columns, states, skip_cost).BestPath();
}

}  // namespace linnet
