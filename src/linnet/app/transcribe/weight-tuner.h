#pragma once

#include "linnet/data/data-listing.h"
#include "linnet/decode/search-plan.h"

namespace linnet {

/// Finds the language model's weight and the word bonus that give the fewest word errors. The
/// network runs once, and its outputs stay in memory.
class WeightTuner {
 public:
  /// The plan must outlive this.
  WeightTuner(const SearchPlan& plan, std::vector<KeyedLine> references, TextOptions text);

  /// A search that only keeps the utterance's frames. This must outlive it.
  std::unique_ptr<Search> NewRecorder(const std::string& key);
  /// A table of the word error rates, and the best pair as flags.
  std::string Report() const;

 private:
  double ErrorPercent(float lm_weight, float word_bonus) const;

  const SearchPlan& plan_;
  std::vector<KeyedLine> references_;
  TextOptions text_;
  std::map<std::string, std::vector<float>> log_probs_;
};

}  // namespace linnet
