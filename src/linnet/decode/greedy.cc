#include "linnet/decode/greedy.h"

#include <algorithm>

#include "linnet/decode/word-joiner.h"
#include "linnet/matrix/cu-matrix.h"
#include "linnet/matrix/ops/basic.h"

namespace linnet {
namespace {

class GreedySearch final : public Search {
 public:
  GreedySearch(const Symbols& symbols, FrameTimes times) : Search(times), symbols_(symbols) {}

  void Finish() override { joiner_.Close(final_words_); }
  std::vector<Word> Partial() const override {
    return joiner_.Begun().text.empty() ? std::vector<Word>() : std::vector{joiner_.Begun()};
  }
  bool PartialOnlyGrows() const override { return true; }

 private:
  void Advance(std::span<const float> log_probs) override {
    const bool starts_label = path_.StepToBest(log_probs);
    const int best = path_.Latest();
    if (starts_label) {
      joiner_.Add(symbols_.TextOf(best), frame_, log_probs[best], final_words_);
    } else if (!path_.IsAtBlank()) {
      joiner_.Prolong(frame_, log_probs[best]);
    } else if (symbols_.AreWords() || joiner_.IsAfterPause(frame_ + 1)) {
      joiner_.Close(final_words_);
    }
  }

  const Symbols& symbols_;
  CtcPath path_{symbols_.Blank()};
  WordJoiner joiner_{times_};
};

}  // namespace

bool CtcPath::StepToBest(std::span<const float> scores) {
  return Step(static_cast<int>(std::ranges::max_element(scores) - scores.begin()));
}

std::vector<int> BestClasses(ConstMatrixView scores) {
  CuVector<int> best(scores.NumRows(), scores.GetDevice());
  ArgMaxRows(scores, best);
  return ToVector<int>(best);
}

std::vector<int> CollapsePath(std::span<const int> path, int blank) {
  std::vector<int> labels;
  CtcPath follower(blank);
  for (const int symbol : path) {
    if (follower.Step(symbol)) labels.push_back(symbol);
  }
  return labels;
}

std::unique_ptr<Search> NewGreedySearch(const Symbols& symbols, FrameTimes times) {
  return std::make_unique<GreedySearch>(symbols, times);
}

}  // namespace linnet
