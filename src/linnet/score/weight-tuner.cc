#include "linnet/score/weight-tuner.h"

#include <fmt/ranges.h>

#include "linnet/base/thread-pool.h"
#include "linnet/score/error-rate.h"

namespace linnet {
namespace {

class Recorder final : public Search {
 public:
  explicit Recorder(std::vector<float>& frames) : Search(FrameTimes()), frames_(frames) {
    frames.clear();
  }
  void Finish() override {}

 private:
  void Advance(std::span<const float> log_probs) override {
    frames_.insert(frames_.end(), log_probs.begin(), log_probs.end());
  }

  std::vector<float>& frames_;
};

}  // namespace

WeightTuner::WeightTuner(const SearchPlan& plan, std::vector<KeyedLine> references,
                         TextFilter filter)
    : plan_(plan), references_(std::move(references)), filter_(std::move(filter)) {
  const SearchOptions& options = plan.Settings();
  Require((!options.lm.empty() || !options.words.empty()) && options.vad.empty(),
          "--tune needs --lm or --words, and no --vad");
}

std::unique_ptr<Search> WeightTuner::NewRecorder(const std::string& key) {
  Require(FindLine(references_, key) != nullptr, "--tune: found no reference for '{}'", key);
  return std::make_unique<Recorder>(log_probs_[key]);
}

double WeightTuner::ErrorPercent(float lm_weight, float word_bonus) const {
  const size_t width = plan_.GetModel().nnet.OutputDim();
  ErrorRate rate(/*characters=*/false);
  for (const auto& [key, frames] : log_probs_) {
    const auto search =
        plan_.NewSearch(BeamOptions{plan_.Settings().beam.beam_size, lm_weight, word_bonus});
    for (size_t first = 0; first < frames.size(); first += width)
      search->Accept(std::span(frames).subspan(first, width));
    search->Finish();
    rate.Add(filter_(FindLine(references_, key)->rest), filter_(TextOf(search->TakeFinal())));
  }
  return rate.Percent();
}

std::string WeightTuner::Report() const {
  const std::vector<float> weights = plan_.Settings().lm.empty()
                                         ? std::vector<float>{0}
                                         : std::vector<float>{0.2F, 0.4F, 0.6F, 0.8F, 1, 1.4F, 2};
  const std::vector<float> bonuses = {-2, 0, 1, 2, 3, 4, 6};
  std::vector<double> errors(weights.size() * bonuses.size());
  ParallelFor(static_cast<int>(errors.size()), [&](int index) {
    errors[index] = ErrorPercent(weights[index / bonuses.size()], bonuses[index % bonuses.size()]);
  });
  std::string report =
      fmt::format("%WER by --lm-weight, downward, and --word-bonus, across\n     {:7g}\n",
                  fmt::join(bonuses, ""));
  for (size_t row = 0; row < weights.size(); ++row)
    report +=
        fmt::format("{:5g}{:7.2f}\n", weights[row],
                    fmt::join(std::span(errors).subspan(row * bonuses.size(), bonuses.size()), ""));
  const size_t best = std::ranges::min_element(errors) - errors.begin();
  return report + fmt::format("--lm-weight={} --word-bonus={}\n", weights[best / bonuses.size()],
                              bonuses[best % bonuses.size()]);
}

}  // namespace linnet
