#include "linnet/decode/beam-search.h"

#include <algorithm>
#include <ranges>

#include "linnet/base/random.h"

namespace linnet {
namespace {

// Prefixes this far below the best, in log-probability, are dropped whatever the beam's size.
constexpr double kBeamWidth = 25;

double LogAdd(double a, double b) {
  return a == -HUGE_VAL ? b : std::max(a, b) + std::log1p(std::exp(-std::abs(a - b)));
}

/// The words of a prefix, latest first.
struct History {
  History() = default;
  History(const History&) = delete;
  ~History() {
    // In a loop, because recursion down a long chain would overflow the stack.
    while (earlier && earlier.use_count() == 1) earlier = std::exchange(earlier->earlier, nullptr);
  }

  std::shared_ptr<History> earlier;
  Word word;
  int64_t length = 0;
  uint64_t hash = 0;          // Of all its words.
  std::vector<int> context;   // What the n-gram model still sees,
  uint64_t context_hash = 0;  // and its hash.
  double score = 0;           // Of the n-gram model and the bonuses.
};

struct Prefix {
  std::shared_ptr<History> history;
  int node = 0;  // In the lexicon.
  int last_symbol = 0;
  double ends_in_blank = -HUGE_VAL;
  double ends_in_symbol = -HUGE_VAL;
  // Of the word being spelt.
  int64_t first_frame = 0;
  int64_t end_frame = 0;
  double log_prob = 0;
  int symbols = 0;

  double Acoustic() const { return LogAdd(ends_in_blank, ends_in_symbol); }
};

class BeamSearch final : public Search {
 public:
  BeamSearch(const Symbols& symbols, const Lexicon& lexicon, const NgramModel& lm,
             const BeamOptions& options)
      : lexicon_(lexicon),
        lm_(lm),
        options_(options),
        blank_(symbols.Blank()),
        space_(symbols.AreCharacters()
                   ? static_cast<int>(std::ranges::find(symbols.Names(), Symbols::kSpace) -
                                      symbols.Names().begin())
                   : -1) {
    beam_.push_back(
        {.history = std::make_shared<History>(), .last_symbol = blank_, .ends_in_blank = 0});
    if (lm.Words().contains("<s>")) beam_[0].history->context = {lm.IdOf("<s>")};
  }

  void Finish() override {
    std::shared_ptr<History> best = beam_[0].history;  // If every prefix is inside a word.
    double best_score = -HUGE_VAL;
    std::unordered_map<uint64_t, double> totals;  // The same words may end with a space or without.
    const auto consider = [&](const Prefix& prefix) {
      const double end =
          lm_.Words().contains("</s>") ? lm_.LogProb(prefix.history->context, lm_.IdOf("</s>")) : 0;
      double& total = totals.try_emplace(prefix.history->hash, -HUGE_VAL).first->second;
      total = LogAdd(total, Score(prefix) + options_.lm_weight * end);
      if (total > std::exchange(best_score, std::max(total, best_score))) best = prefix.history;
    };
    for (const Prefix& prefix : beam_) {
      if (prefix.node == 0) consider(prefix);
      for (const Lexicon::Entry& entry : lexicon_[prefix.node].words)
        consider(Completed(prefix, entry));
    }
    SettleUpTo(*best);
  }

  std::vector<Word> TakeSettled() override {
    History* common = beam_[0].history.get();
    for (const Prefix& prefix : beam_) {
      const History* other = prefix.history.get();
      while (common->length > settled_length_ && common->hash != other->hash) {
        if (common->length >= other->length) {
          common = common->earlier.get();
        } else {
          other = other->earlier.get();
        }
      }
    }
    SettleUpTo(*common);
    return Search::TakeSettled();
  }

 private:
  double Score(const Prefix& prefix) const {
    return prefix.Acoustic() + prefix.history->score +
           options_.lm_weight * lexicon_[prefix.node].best_unigram;
  }

  void SettleUpTo(History& latest) {
    const size_t known = settled_.size();
    for (const History* step = &latest; step->length > settled_length_; step = step->earlier.get())
      settled_.push_back(step->word);
    std::reverse(settled_.begin() + static_cast<int64_t>(known), settled_.end());
    settled_length_ = std::max(settled_length_, latest.length);
    latest.earlier = nullptr;
  }

  Prefix Completed(const Prefix& prefix, const Lexicon::Entry& entry) const {
    const History& before = *prefix.history;
    const auto history = std::make_shared<History>();
    history->earlier = prefix.history;
    history->word = {entry.text, prefix.first_frame, prefix.end_frame,
                     std::exp(prefix.log_prob / prefix.symbols)};
    history->length = before.length + 1;
    history->hash = RandomBits(before.hash, std::hash<std::string>()(entry.text));
    history->score = before.score + options_.lm_weight * lm_.LogProb(before.context, entry.lm_id) +
                     options_.word_bonus;
    history->context = before.context;
    history->context.push_back(entry.lm_id);
    while (std::ssize(history->context) > std::max(lm_.Order() - 1, 0))
      history->context.erase(history->context.begin());
    for (const int id : history->context)
      history->context_hash = RandomBits(history->context_hash, id + 2);
    return {history, 0, prefix.last_symbol, prefix.ends_in_blank, prefix.ends_in_symbol};
  }

  /// Paths to one prefix add up. Of two prefixes with the same future, only the better stays.
  void Offer(Prefix prefix) {
    const double score = Score(prefix);
    if (score < best_ - kBeamWidth || score == -HUGE_VAL) return;
    best_ = std::max(best_, score);
    const uint64_t key =
        RandomBits(RandomBits(prefix.history->context_hash, prefix.node), prefix.last_symbol);
    const auto [place, fresh] = places_.emplace(key, next_.size());
    if (fresh) {
      next_.push_back(std::move(prefix));
      return;
    }
    Prefix& kept = next_[place->second];
    if (score > Score(kept)) std::swap(kept, prefix);
    if (kept.history->hash != prefix.history->hash) return;
    kept.ends_in_blank = LogAdd(kept.ends_in_blank, prefix.ends_in_blank);
    kept.ends_in_symbol = LogAdd(kept.ends_in_symbol, prefix.ends_in_symbol);
  }

  static Prefix After(Prefix prefix, int symbol, double log_prob) {
    prefix.ends_in_symbol =
        (symbol == prefix.last_symbol ? prefix.ends_in_blank : prefix.Acoustic()) + log_prob;
    prefix.ends_in_blank = -HUGE_VAL;
    prefix.last_symbol = symbol;
    return prefix;
  }

  void Extend(const Prefix& prefix, std::span<const float> log_probs) {
    const double floor = best_ - kBeamWidth - Score(prefix) - std::max(options_.word_bonus, 0.0F);
    for (const auto& [symbol, node] : lexicon_[prefix.node].children) {
      if (log_probs[symbol] < floor) continue;
      Prefix longer = After(prefix, symbol, log_probs[symbol]);
      if (longer.symbols++ == 0) longer.first_frame = frame_;
      longer.node = node;
      longer.end_frame = frame_ + 1;
      longer.log_prob += log_probs[symbol];
      if (space_ < 0) {
        for (const Lexicon::Entry& entry : lexicon_[node].words) Offer(Completed(longer, entry));
      }
      if (space_ >= 0 || !lexicon_[node].children.empty()) Offer(std::move(longer));
    }
    if (space_ < 0 || log_probs[space_] < floor) return;
    const Prefix spaced = After(prefix, space_, log_probs[space_]);
    if (prefix.node == 0) Offer(spaced);
    for (const Lexicon::Entry& entry : lexicon_[prefix.node].words) Offer(Completed(spaced, entry));
  }

  void Advance(std::span<const float> log_probs) override {
    best_ = -HUGE_VAL;
    for (const Prefix& prefix : beam_) {
      Prefix same = prefix;
      same.ends_in_blank = prefix.Acoustic() + log_probs[blank_];
      same.ends_in_symbol += log_probs[prefix.last_symbol];
      Offer(std::move(same));
      Extend(prefix, log_probs);
    }
    std::vector<std::pair<double, size_t>> ranking;
    for (const Prefix& prefix : next_) ranking.emplace_back(-Score(prefix), ranking.size());
    std::ranges::sort(ranking);
    if (!ranking.empty()) beam_.clear();
    for (const auto& [cost, index] : ranking | std::views::take(options_.beam_size)) {
      if (cost <= ranking[0].first + kBeamWidth) beam_.push_back(std::move(next_[index]));
    }
    next_.clear();
    places_.clear();
  }

  const Lexicon& lexicon_;
  const NgramModel& lm_;
  BeamOptions options_;
  int blank_;
  int space_;                 // The symbol that ends a word, or -1 if its last one does.
  std::vector<Prefix> beam_;  // Best first.
  std::vector<Prefix> next_;
  std::unordered_map<uint64_t, size_t> places_;  // In `next_`.
  double best_ = 0;
  int64_t settled_length_ = 0;
};

}  // namespace

std::unique_ptr<Search> NewBeamSearch(const Symbols& symbols, const Lexicon& lexicon,
                                      const NgramModel& lm, const BeamOptions& options) {
  return std::make_unique<BeamSearch>(symbols, lexicon, lm, options);
}

}  // namespace linnet
