#pragma once

#include <functional>

#include "linnet/decode/search-plan.h"
#include "linnet/io/keyed-lines.h"

namespace linnet {

/// Finds the language model's weight and the word bonus that give the fewest word errors. The
/// network runs once, and its outputs stay in memory.
class WeightTuner {
 public:
  /// What is done to both texts before they are compared.
  using TextFilter = std::function<std::string(std::string_view)>;

  /// The plan must outlive this.
  WeightTuner(const SearchPlan& plan, std::vector<KeyedLine> references, TextFilter filter);

  /// A search that only keeps the utterance's frames. This must outlive it.
  std::unique_ptr<Search> NewRecorder(const std::string& key);
  /// A table of the word error rates, and the best pair as flags.
  std::string Report() const;

 private:
  double ErrorPercent(float lm_weight, float word_bonus) const;

  const SearchPlan& plan_;
  std::vector<KeyedLine> references_;
  TextFilter filter_;
  std::map<std::string, std::vector<float>> log_probs_;
};

}  // namespace linnet
