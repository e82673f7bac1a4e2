#include "linnet/decode/full/trellis.h"

#include <algorithm>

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
    constexpr int64_t kShortestStretch = 512;
    constexpr int64_t kStepBytes = 32 << 20;
    const int64_t stretch = std::max(kStepBytes / width_, kShortestStretch);
    Row row{0, std::vector<float>(width_, kImpossible)};
    row.scores[0] = 0;
    std::vector<Row> kept;
    std::vector<uint8_t> steps(std::min(stretch, frames_) * width_);
    std::vector<int64_t> first_states(std::min(stretch, frames_));
    const auto run_stretch = [&](int64_t first, Row& latest) {
      for (int64_t index = 0; index < std::min(stretch, frames_ - first); ++index) {
        Advance(first + index, latest, std::span(steps).subspan(index * width_));
        first_states[index] = latest.first_state;
      }
    };
    for (int64_t first = 0; first < frames_; first += stretch) {
      kept.push_back(row);
      run_stretch(first, row);
    }
    int64_t state = std::ssize(states_) - 1;
    for (const int64_t earlier : {state - 1, state - 2}) {
      if (row.At(earlier) > row.At(state)) state = earlier;
    }
    if (row.At(state) <= kImpossible / 2) return {};
    std::vector<int64_t> path(frames_);
    for (; !kept.empty(); kept.pop_back()) {
      const int64_t first = (std::ssize(kept) - 1) * stretch;
      const int64_t count = std::min(stretch, frames_ - first);
      const bool is_at_hand = first + count == frames_;
      if (!is_at_hand) run_stretch(first, kept.back());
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
    // The scores of the frame before, in the three states before this one.
    float one_back = row.At(next.first_state - 1);
    float two_back = row.At(next.first_state - 2);
    float three_back = row.At(next.first_state - 3);
    // Copies, because a byte that is stored could be a part of anything for all the compiler knows.
    const SkipCost skip_cost = skip_cost_;
    const auto band = states_.subspan(next.first_state, width_);
    const auto earlier =
        std::span(row.scores).subspan(std::min(next.first_state - row.first_state, width_));
    const std::span<float> scores(next.scores);
    float best = kImpossible;
    float skipping = kImpossible;  // The best score of a skip to this state.
    for (size_t place = 0; place < band.size(); ++place) {
      const TrellisState state = band[place];
      const float own = place < earlier.size() ? earlier[place] : kImpossible;
      float arriving = own;
      uint8_t step = 0;
      const auto consider = [&](uint8_t length, float before) {
        const float score = length <= state.longest_step ? before - state.entry_cost : kImpossible;
        step = score > arriving ? length : step;
        arriving = std::max(arriving, score);
      };
      consider(1, one_back);
      consider(2, two_back);
      consider(3, three_back);
      three_back = two_back;
      two_back = one_back;
      one_back = own;
      skipping -= skip_cost.per_state;
      if (state.is_boundary) {
        step = skipping > arriving ? kSkipped : step;
        arriving = std::max(arriving, skipping);
        if (own - skip_cost.once > skipping) step |= kSkipStart;
        skipping = std::max(skipping, own - skip_cost.once);
      }
      steps[place] = step;
      scores[place] = std::max(arriving - top + emissions[state.column], kImpossible);
      if (scores[place] > best) {
        best = scores[place];
        next.best_state = next.first_state + static_cast<int64_t>(place);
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
