#include "linnet/decode/search.h"

#include <algorithm>
#include <cmath>

#include "linnet/decode/class-searches.h"
#include "linnet/decode/word-joiner.h"
#include "linnet/matrix/ops/basic.h"

namespace linnet {
namespace {

class GreedySearch final : public Search {
 public:
  GreedySearch(const Symbols& symbols, double frame_seconds)
      : symbols_(symbols),
        pause_frames_(std::llround(std::ceil(kWordPauseSeconds / frame_seconds))) {}

  void Finish() override { joiner_.Close(final_words_); }
  std::vector<Word> Partial() const override {
    return joiner_.Begun().text.empty() ? std::vector<Word>() : std::vector{joiner_.Begun()};
  }
  bool PartialOnlyGrows() const override { return true; }

 private:
  void Advance(std::span<const float> log_probs) override {
    const auto best = static_cast<int>(std::ranges::max_element(log_probs) - log_probs.begin());
    const bool fresh = std::exchange(previous_, best) != best;
    if (best == symbols_.Blank()) {
      if (symbols_.AreWords() || frame_ + 1 - joiner_.Begun().end_frame >= pause_frames_) Finish();
    } else if (fresh) {
      joiner_.Add(symbols_.TextOf(best), frame_, log_probs[best], final_words_);
    } else {
      joiner_.Prolong(frame_, log_probs[best]);
    }
  }

  const Symbols& symbols_;
  int64_t pause_frames_;
  int previous_ = -1;
  WordJoiner joiner_;
};

class Classifier final : public Search {
 public:
  explicit Classifier(const Symbols& symbols) : symbols_(symbols), sums_(symbols.Size()) {}

  void Finish() override {
    if (frame_ == 0) return;
    const auto best = std::ranges::max_element(sums_);
    double total = 0;
    for (const double sum : sums_) total += std::exp((sum - *best) / frame_);
    final_words_.push_back({symbols_.Names()[best - sums_.begin()], 0, frame_, 1 / total});
  }

 private:
  void Advance(std::span<const float> log_probs) override {
    std::ranges::transform(sums_, log_probs, sums_.begin(), std::plus());
  }

  const Symbols& symbols_;
  std::vector<double> sums_;
};

}  // namespace

void Search::AcceptOutputs(const Nnet& nnet, ConstMatrixView outputs) {
  constexpr double kLeastProbability = 1e-30;
  for (int row = 0; row < outputs.NumRows(); ++row) {
    const MatrixView log_probs = log_probs_.Assign(outputs.Rows(row, 1));
    const bool ends_in_sigmoid = TakesSigmoids() && nnet.EndsWith("<Sigmoid>");
    const bool is_one_logit = TakesSigmoids() && outputs.NumCols() == 1 && !ends_in_sigmoid;
    if (is_one_logit) Activate(BasicActivation::kSigmoid, log_probs, log_probs);
    if (nnet.GivesProbabilities() || ends_in_sigmoid || is_one_logit) {
      Log(log_probs, kLeastProbability, log_probs);
    } else {
      Activate(BasicActivation::kLogSoftmax, log_probs, log_probs);
    }
    Accept(log_probs.HostRow<float>(0));
  }
}

std::unique_ptr<Search> NewDefaultSearch(const Symbols& symbols, double frame_seconds) {
  if (symbols.HasBlank()) return std::make_unique<GreedySearch>(symbols, frame_seconds);
  return std::make_unique<Classifier>(symbols);
}

std::unique_ptr<Search> NewDefaultSearch(const Model& model) {
  if (IsDetector(model))
    return NewSegmentSearch(ClassesNamed(model.symbols, "all"), {}, model.OutputRowSeconds());
  return NewDefaultSearch(model.symbols, model.OutputRowSeconds());
}

void AppendWord(std::string_view word, bool joined, std::string& text) {
  if (!text.empty() && !joined) text += ' ';
  text += word;
}

}  // namespace linnet
