#include "linnet/decode/search.h"

#include <algorithm>
#include <cmath>

#include "linnet/matrix/ops.h"

namespace linnet {
namespace {

class GreedySearch final : public Search {
 public:
  explicit GreedySearch(const Symbols& symbols) : symbols_(symbols) {}

  void Finish() override {
    if (count_ == 0) return;
    word_.confidence = std::exp(std::exchange(log_prob_, 0) / std::exchange(count_, 0));
    settled_.push_back(std::exchange(word_, {}));
  }
  std::string_view Begun() const override { return word_.text; }

 private:
  void Advance(std::span<const float> log_probs) override {
    const auto best = static_cast<int>(std::ranges::max_element(log_probs) - log_probs.begin());
    const bool fresh = std::exchange(previous_, best) != best;
    const std::string& name = symbols_.Names()[best];
    if (name == Symbols::kSpace || (fresh && !symbols_.AreCharacters())) Finish();
    if (name == Symbols::kBlank || name == Symbols::kSpace) return;
    if (count_ == 0) word_.first_frame = frame_;
    if (fresh) word_.text += name;
    word_.end_frame = frame_ + 1;
    log_prob_ += log_probs[best];
    ++count_;
  }

  const Symbols& symbols_;
  int previous_ = -1;
  Word word_;
  double log_prob_ = 0;
  int64_t count_ = 0;  // Of the word's frames that are not blank.
};

class Classifier final : public Search {
 public:
  explicit Classifier(const Symbols& symbols) : symbols_(symbols), sums_(symbols.Size()) {}

  void Finish() override {
    if (frame_ == 0) return;
    const auto best = std::ranges::max_element(sums_);
    double total = 0;
    for (const double sum : sums_) total += std::exp((sum - *best) / frame_);
    settled_.push_back({symbols_.Names()[best - sums_.begin()], 0, frame_, 1 / total});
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
    if (nnet.GivesProbabilities()) {
      Log(log_probs, kLeastProbability, log_probs);
    } else {
      Activate(Activation::kLogSoftmax, log_probs, log_probs);
    }
    Accept(log_probs.HostRow<float>(0));
  }
}

std::unique_ptr<Search> NewDefaultSearch(const Symbols& symbols) {
  if (symbols.HasBlank()) return std::make_unique<GreedySearch>(symbols);
  return std::make_unique<Classifier>(symbols);
}

}  // namespace linnet
