#include "linnet/decode/full/kneser-ney.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <numeric>

#include "linnet/base/error.h"
#include "linnet/base/log.h"
#include "linnet/decode/full/ngram-counts.h"
#include "linnet/decode/large-vector.h"

namespace linnet {
namespace {

/// What is taken from counts of 0, 1, 2, and 3 or more.
using Discounts = std::array<double, 4>;
/// Whether each n-gram of an order survives pruning.
using KeptNgrams = std::vector<bool>;

Discounts EstimateDiscounts(const std::vector<int>& counts, int order) {
  std::array<int64_t, 6> with_count{};
  for (const int count : counts) ++with_count[std::min(count, 5)];
  const auto n = [&](int count) { return static_cast<double>(with_count[count]); };
  Discounts discounts{};
  for (int count = 1; count <= 3; ++count) {
    if (n(count) > 0)
      discounts[count] = count - (count + 1) * n(1) / (n(1) + 2 * n(2)) * n(count + 1) / n(count);
    if (discounts[count] <= 0) {
      LINNET_LOG(
          "The text is too small or too regular to estimate discounts for its {}-grams, "
          "so they are 0.5, 1 and 1.5",
          order);
      return {0, 0.5, 1, 1.5};
    }
  }
  return discounts;
}

template <typename T>
std::vector<T> OnlyKept(std::vector<T> values, const KeptNgrams& kept) {
  size_t size = 0;
  for (size_t index = 0; index < values.size(); ++index) {
    values[size] = values[index];
    if (kept[index]) ++size;
  }
  values.resize(size);
  return values;
}

SharedArray<float> Logarithms(std::vector<float> values) {
  for (float& value : values)
    value = value > 0 ? std::log(value) * std::numbers::log10e_v<float> : kLeastLog10;
  return SharedArray(std::move(values));
}

class KneserNeyEstimator {
 public:
  KneserNeyEstimator(const Sentences& sentences, const KneserNeyOptions& options)
      : words_(sentences.words),
        prune_(options.prune),
        start_(words_.Find(kSentenceStart)),
        levels_(CountNgrams(sentences, options.order)) {}

  NgramTables Estimate() {
    for (int order = 1; order <= std::ssize(levels_); ++order) {
      KeptNgrams kept = Prune(order);
      if (std::ranges::find(kept, true) == kept.end()) break;
      if (order == 1) ChooseWords(kept);
      Smoothed smoothed = Interpolate(order, kept);
      if (order > 1) LinkParents(order, kept, std::move(smoothed.back_offs));
      AddLevel(order, kept, smoothed.probabilities);
      lower_probabilities_ = std::move(smoothed.probabilities);
      lower_kept_ = std::move(kept);
      levels_[order - 1] = {};
    }
    if (tables_.Order() == 1)
      tables_.levels[0].back_offs = SharedArray(std::vector<float>(tables_.words.Size()));
    tables_.AddOtherForms();
    return std::move(tables_);
  }

 private:
  struct Smoothed {
    std::vector<float> probabilities;  // Of the n-grams of one order.
    std::vector<float> back_offs;      // Of the order below.
  };

  /// An n-gram's parent and suffix come at least as often as it does, so they are kept if it is.
  KeptNgrams Prune(int order) const {
    const std::vector<int>& counts = levels_[order - 1].counts;
    const int limit = prune_.empty() ? 0 : prune_[std::min<size_t>(order, prune_.size()) - 1];
    KeptNgrams kept(counts.size(), true);
    for (size_t index = 0; index < counts.size(); ++index) {
      if (counts[index] <= limit) kept[index] = false;
    }
    if (order == 1) {
      for (const std::string_view marker : {kSentenceStart, kSentenceEnd, kUnknownWord})
        kept[words_.Find(marker)] = true;
    }
    return kept;
  }

  void ChooseWords(const KeptNgrams& kept) {
    kept_ids_.resize(words_.Size());
    for (int word = 0; word < words_.Size(); ++word) {
      if (kept[word]) kept_ids_[word] = tables_.words.Add(words_[word]);
    }
    // Below the 1-grams lies the uniform distribution, over all words but <s>.
    lower_probabilities_ = {1.0F / static_cast<float>(tables_.words.Size() - 1)};
  }

  /// Below the highest order, an n-gram counts once for each different word before it. One that
  /// starts with <s> has none, and keeps its own count.
  std::vector<int> AdjustedCounts(int order) const {
    const std::vector<int>& counts = levels_[order - 1].counts;
    std::vector<int> adjusted = LargeVector<int>(counts.size());
    if (order < std::ssize(levels_)) {
      for (const int suffix : levels_[order].suffixes) ++adjusted[suffix];
    }
    for (size_t index = 0; index < counts.size(); ++index) {
      if (adjusted[index] == 0) adjusted[index] = counts[index];
    }
    if (order == 1) adjusted[start_] = 0;  // It is never predicted.
    return adjusted;
  }

  /// p(word | context) = (count - discount) / total + back_off * p(word | shorter context), where
  /// back_off is the share of the total that the discounts and pruning have freed.
  Smoothed Interpolate(int order, const KeptNgrams& kept) const {
    const NgramCounts& level = levels_[order - 1];
    const std::vector<int> counts = AdjustedCounts(order);
    const Discounts discounts = EstimateDiscounts(counts, order);
    const auto own_share = [&](size_t index) {
      return kept[index] ? counts[index] - discounts[std::min(counts[index], 3)] : 0;
    };
    Smoothed smoothed{LargeVector<float>(counts.size()),
                      std::vector<float>(lower_probabilities_.size(), 1)};
    // In a pass of their own, these scattered reads overlap.
    for (size_t index = 0; index < counts.size(); ++index)
      smoothed.probabilities[index] = lower_probabilities_[level.suffixes[index]];
    for (size_t first = 0, end = 0; first < counts.size(); first = end) {
      const int parent = level.parents[first];
      double total = 0;
      double freed = 0;
      for (; end < counts.size() && level.parents[end] == parent; ++end) {
        total += counts[end];
        freed += counts[end] - own_share(end);
      }
      smoothed.back_offs[parent] = static_cast<float>(freed / total);
      for (size_t index = first; index < end; ++index) {
        float& probability = smoothed.probabilities[index];
        probability = static_cast<float>((own_share(index) + freed * probability) / total);
      }
    }
    if (order == 1) smoothed.probabilities[start_] = 0;
    return smoothed;
  }

  /// Completes the level below this order.
  void LinkParents(int order, const KeptNgrams& kept, std::vector<float> back_offs) {
    const std::vector<int>& parents = levels_[order - 1].parents;
    std::vector<int> children(lower_kept_.size());
    for (size_t index = 0; index < parents.size(); ++index) {
      if (kept[index]) ++children[parents[index]];
    }
    children = OnlyKept(std::move(children), lower_kept_);
    std::vector<int> first_children(children.size() + 1);
    std::partial_sum(children.begin(), children.end(), first_children.begin() + 1);
    tables_.levels.back().first_children = SharedArray(std::move(first_children));
    tables_.levels.back().back_offs = Logarithms(OnlyKept(std::move(back_offs), lower_kept_));
  }

  void AddLevel(int order, const KeptNgrams& kept, const std::vector<float>& probabilities) {
    NgramLevel& level = tables_.levels.emplace_back();
    level.log_probs = Logarithms(OnlyKept(probabilities, kept));
    if (order == 1) return;
    std::vector<int> words = OnlyKept(std::move(levels_[order - 1].words), kept);
    for (int& word : words) word = kept_ids_[word];
    level.words = SharedArray(std::move(words));
  }

  const WordTable& words_;
  const std::vector<int>& prune_;
  int start_;
  std::vector<NgramCounts> levels_;
  NgramTables tables_;
  std::vector<int> kept_ids_;  // Each word's id in the tables.
  // Of the order below the one being estimated, before pruning.
  std::vector<float> lower_probabilities_;
  KeptNgrams lower_kept_;
};

}  // namespace

void KneserNeyOptions::Check() const {
  Require(std::ssize(prune) <= order, "found {} counts to prune at, expected at most {}, the order",
          prune.size(), order);
  Require(prune.empty() || (prune[0] >= 0 && std::ranges::is_sorted(prune)),
          "found a count to prune at that is negative or less than the one before, expected "
          "counts such as 0,1,2");
}

NgramTables EstimateKneserNey(const Sentences& sentences, const KneserNeyOptions& options) {
  options.Check();
  return KneserNeyEstimator(sentences, options).Estimate();
}

}  // namespace linnet
