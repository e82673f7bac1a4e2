#include "linnet/decode/beam-search.h"

#include <algorithm>
#include <numeric>
#include <unordered_map>

#include "linnet/base/random.h"
#include "linnet/base/script.h"
#include "linnet/decode/word-joiner.h"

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
  int64_t first_frame = 0;  // Of that word.
  int64_t length = 0;
  bool in_phrase = false;    // Whether more words must follow.
  uint64_t hash = 0;         // Of all its words.
  std::vector<int> context;  // What the n-gram model still sees.
  int hot_state = 0;
  uint64_t future_hash = 0;  // Of those two.
  double score = 0;          // Of the n-gram model and the bonuses.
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
  bool joined = false;

  double Acoustic() const { return LogAdd(ends_in_blank, ends_in_symbol); }
};

uint64_t KeyOf(uint64_t past, const Prefix& prefix) {
  return RandomBits(RandomBits(past, prefix.node), prefix.last_symbol);
}

class BeamSearch final : public Search {
 public:
  BeamSearch(const Language& language, const BeamOptions& options, FrameTimes times)
      : Search(times),
        symbols_(language.symbols),
        lexicon_(language.lexicon),
        lm_(language.lm),
        hot_words_(language.hot_words),
        options_(options),
        pause_frames_(WordPauseFrames(times)) {
    beam_.push_back(
        {.history = std::make_shared<History>(), .last_symbol = blank_, .ends_in_blank = 0});
    beam_[0].history->hot_state = hot_words_.Start();
    if (lm_.Words().Contains(kSentenceStart))
      beam_[0].history->context = {lm_.IdOf(kSentenceStart)};
  }

  void Finish() override {
    // The same words may end with a space or without.
    std::map<std::string, Hypothesis> by_text;
    for (const Prefix& prefix : beam_) {
      if (prefix.node != 0) continue;
      const History& history = *prefix.history;
      const double end = lm_.Words().Contains(kSentenceEnd)
                             ? lm_.LogProb(history.context, lm_.IdOf(kSentenceEnd))
                             : 0;
      const Hypothesis fresh{PartialWords(history), -HUGE_VAL};
      double& total = by_text.try_emplace(TextOf(fresh.words), fresh).first->second.score;
      total = LogAdd(
          total, Score(prefix) + options_.lm_weight * end + hot_words_.Finish(history.hot_state));
    }
    for (auto& [text, hypothesis] : by_text) ranked_.push_back(std::move(hypothesis));
    // If every prefix is inside a word or a phrase.
    if (ranked_.empty())
      ranked_.push_back({PartialWords(*WholePhrases(beam_[0].history)), Score(beam_[0])});
    std::ranges::stable_sort(ranked_, std::greater(), &Hypothesis::score);
    ranked_.resize(std::min<size_t>(ranked_.size(), options_.nbest));
    final_words_.insert(final_words_.end(), ranked_[0].words.begin(), ranked_[0].words.end());
  }

  std::vector<Word> TakeFinal() override {
    if (options_.nbest == 1 && ranked_.empty()) FinalizeCommonWords();
    return Search::TakeFinal();
  }

  std::vector<Word> Partial() const override {
    return ranked_.empty() ? PartialWords(*beam_[0].history) : std::vector<Word>();
  }

  double QuietUntil() const override {
    if (IsOverdue()) return Seconds();
    const Prefix& best = beam_[0];
    const double spelling_since = best.symbols > 0 ? times_.At(best.first_frame) : Seconds();
    return std::min(Search::QuietUntil(), spelling_since);
  }

  std::vector<Hypothesis> Alternatives() const override {
    return options_.nbest > 1 ? ranked_ : std::vector<Hypothesis>();
  }

 private:
  double Score(const Prefix& prefix) const {
    return prefix.Acoustic() + prefix.history->score +
           options_.lm_weight * lexicon_[prefix.node].best_unigram;
  }

  /// Without what unfinished hot phrases have lent it.
  double EarnedScore(const Prefix& prefix) const {
    return Score(prefix) + hot_words_.Finish(prefix.history->hot_state);
  }

  bool IsAfterPause() const { return quiet_frames_ >= pause_frames_; }
  /// Whether the pause is so long that no word can go on after it.
  bool IsOverdue() const { return quiet_frames_ >= 2 * pause_frames_; }

  /// The history without the start of a phrase at its end.
  static std::shared_ptr<History> WholePhrases(std::shared_ptr<History> history) {
    while (history->in_phrase) history = history->earlier;
    return history;
  }

  /// Adds the history's words that are not final. An open lexicon's are symbols, to be joined.
  void Replay(const History& latest, WordJoiner& joiner, std::vector<Word>& words) const {
    std::vector<const History*> steps;
    for (const History* step = &latest; step->length > final_length_; step = step->earlier.get())
      steps.push_back(step);
    std::ranges::reverse(steps);
    for (const History* step : steps) {
      if (lexicon_.IsOpen()) {
        joiner.Add(step->word.text, step->first_frame, std::log(step->word.confidence), words);
      } else {
        words.push_back(step->word);
      }
    }
  }

  std::vector<Word> PartialWords(const History& latest) const {
    WordJoiner joiner = joiner_;
    std::vector<Word> words;
    Replay(latest, joiner, words);
    joiner.Close(words);
    return words;
  }

  void FinalizeCommonWords() {
    History* common = beam_[0].history.get();
    for (const Prefix& prefix : beam_) {
      const History* other = prefix.history.get();
      while (common->length > final_length_ && common->hash != other->hash) {
        if (common->length >= other->length) {
          common = common->earlier.get();
        } else {
          other = other->earlier.get();
        }
      }
    }
    while (common->in_phrase) common = common->earlier.get();
    Replay(*common, joiner_, final_words_);
    final_length_ = std::max(final_length_, common->length);
    common->earlier = nullptr;
  }

  /// As if its unfinished word or phrase had not been said.
  Prefix AtRoot(const Prefix& prefix) const {
    return {.history = WholePhrases(prefix.history),
            .last_symbol = blank_,
            .ends_in_blank = prefix.Acoustic()};
  }

  /// Otherwise a rival reading of the last word would hold it back until the next.
  void CommitInPause() {
    const auto earned = [this](const Prefix& prefix) { return EarnedScore(prefix); };
    const auto is_in_word = [this](const Prefix& prefix) {
      return !lexicon_[prefix.node].starts_word;
    };
    if (IsOverdue()) {
      if (std::ranges::all_of(beam_, is_in_word)) beam_ = {AtRoot(beam_[0])};
      std::erase_if(beam_, is_in_word);
    }
    const Prefix best = std::ranges::max(beam_, {}, earned);
    if (is_in_word(best)) return;
    std::erase_if(beam_,
                  [&](const Prefix& prefix) { return prefix.history->hash != best.history->hash; });
    // The phrase may go on after the pause, or have been no phrase at all.
    if (IsOverdue() && best.history->in_phrase) beam_.push_back(AtRoot(best));
    FinalizeCommonWords();
    joiner_.Close(final_words_);
  }

  Prefix Completed(const Prefix& prefix, const Lexicon::Entry& entry) const {
    const History& before = *prefix.history;
    const auto history = std::make_shared<History>();
    history->earlier = prefix.history;
    history->word = {entry.text, times_.At(prefix.first_frame), times_.At(prefix.end_frame),
                     std::exp(prefix.log_prob / prefix.symbols), prefix.joined};
    history->first_frame = prefix.first_frame;
    history->in_phrase = entry.next != 0;
    history->length = before.length + 1;
    history->hash = RandomBits(before.hash, std::hash<std::string>()(entry.text));
    const bool earns_bonus = !lexicon_.IsOpen() || entry.text.starts_with(' ');
    history->score = before.score + options_.lm_weight * lm_.LogProb(before.context, entry.lm_id) +
                     (earns_bonus ? options_.word_bonus : 0);
    history->hot_state = before.hot_state;
    if (!hot_words_.Empty()) {
      const bool is_parted = lexicon_.IsOpen() && IsAfterPause() && !StartsUnspaced(entry.text);
      if (is_parted) history->score += hot_words_.Read(" ", history->hot_state);
      history->score += hot_words_.Read(entry.folded, history->hot_state);
    }
    if (lm_.Order() > 1) {
      const size_t kept = std::min<size_t>(before.context.size(), lm_.Order() - 2);
      history->context.assign(before.context.end() - static_cast<int64_t>(kept),
                              before.context.end());
      history->context.push_back(entry.lm_id);
    }
    history->future_hash = history->hot_state;
    for (const int id : history->context)
      history->future_hash = RandomBits(history->future_hash, id + 2);
    return {history, entry.next, prefix.last_symbol, prefix.ends_in_blank, prefix.ends_in_symbol};
  }

  /// Paths to one prefix add up.
  void Offer(Prefix prefix) {
    const double score = Score(prefix);
    if (score < best_ - kBeamWidth || score == -HUGE_VAL) return;
    best_ = std::max(best_, score);
    const auto [place, fresh] = places_.emplace(KeyOf(prefix.history->hash, prefix), next_.size());
    if (fresh) {
      next_.push_back(std::move(prefix));
      return;
    }
    Prefix& kept = next_[place->second];
    if (score > Score(kept)) std::swap(kept, prefix);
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

  void Extend(const Prefix& prefix, int symbol, int node, double log_prob) {
    bool joined = prefix.joined;
    if (lexicon_[prefix.node].starts_word && !lexicon_.IsOpen()) {
      const std::string& before = symbols_.TextOf(prefix.last_symbol);
      const std::string& first = symbols_.TextOf(symbol);
      joined = !before.empty() && before != " " && !first.starts_with(' ');
      if (joined && !EndsUnspaced(before) && !StartsUnspaced(first)) {
        if (!IsAfterPause()) return;
        joined = false;
      }
    }
    Prefix longer = After(prefix, symbol, log_prob);
    if (longer.symbols == 0) longer.first_frame = frame_;
    ++longer.symbols;
    longer.node = node;
    longer.joined = joined;
    longer.end_frame = frame_ + 1;
    longer.log_prob += log_prob;
    for (const Lexicon::Entry& entry : lexicon_[node].words) Offer(Completed(longer, entry));
    if (!lexicon_[node].children.empty()) Offer(std::move(longer));
  }

  void ExtendInEveryWay(const Prefix& prefix, std::span<const float> log_probs) {
    const double floor = best_ - kBeamWidth - Score(prefix) - std::max(options_.word_bonus, 0.0F);
    const auto children = lexicon_[prefix.node].children;
    const auto extend = [&](std::span<const std::pair<int, int>> some) {
      for (const auto& [symbol, node] : some) {
        if (log_probs[symbol] >= floor) Extend(prefix, symbol, node, log_probs[symbol]);
      }
    };
    if (children.size() <= likeliest_.size()) {
      extend(children);
    } else {
      for (const int symbol : likeliest_)
        extend(std::ranges::equal_range(children, symbol, {}, &std::pair<int, int>::first));
    }
    if (space_ >= 0 && lexicon_[prefix.node].starts_word && log_probs[space_] >= floor)
      Offer(After(prefix, space_, log_probs[space_]));
  }

  /// Where a node has thousands of children, only these symbols are tried.
  void FindLikeliest(std::span<const float> log_probs) {
    constexpr int kFewest = 64;
    likeliest_.resize(log_probs.size());
    std::iota(likeliest_.begin(), likeliest_.end(), 0);
    const int count = std::min(std::max(options_.beam_size, kFewest), symbols_.Size());
    std::ranges::partial_sort(likeliest_, likeliest_.begin() + count, std::greater(),
                              [&](int symbol) { return log_probs[symbol]; });
    likeliest_.resize(count);
  }

  /// A prefix that is well behind another with the same future cannot win, unless the N best are
  /// wanted.
  void KeepBest() {
    constexpr double kHopelessGap = 2;
    std::vector<std::pair<double, size_t>> ranking;
    for (const Prefix& prefix : next_) ranking.emplace_back(-Score(prefix), ranking.size());
    std::ranges::sort(ranking);
    if (!ranking.empty()) beam_.clear();
    places_.clear();
    for (size_t rank = 0;
         rank < ranking.size() && std::ssize(beam_) < std::max(options_.beam_size, options_.nbest);
         ++rank) {
      const auto [cost, index] = ranking[rank];
      if (cost > ranking[0].first + kBeamWidth) break;
      const size_t rival =
          places_.emplace(KeyOf(next_[index].history->future_hash, next_[index]), rank)
              .first->second;
      if (options_.nbest > 1 || cost <= ranking[rival].first + kHopelessGap)
        beam_.push_back(std::move(next_[index]));
    }
    next_.clear();
    places_.clear();
  }

  void Advance(std::span<const float> log_probs) override {
    FindLikeliest(log_probs);
    best_ = -HUGE_VAL;
    for (const Prefix& prefix : beam_) {
      Prefix same = prefix;
      same.ends_in_blank = prefix.Acoustic() + log_probs[blank_];
      same.ends_in_symbol += log_probs[prefix.last_symbol];
      Offer(std::move(same));
      ExtendInEveryWay(prefix, log_probs);
    }
    KeepBest();
    const bool is_quiet = likeliest_[0] == blank_ || symbols_.TextOf(likeliest_[0]) == " ";
    quiet_frames_ = is_quiet ? quiet_frames_ + 1 : 0;
    if (options_.nbest == 1 && quiet_frames_ > 0 && quiet_frames_ % pause_frames_ == 0)
      CommitInPause();
  }

  const Symbols& symbols_;
  const Lexicon& lexicon_;
  const NgramModel& lm_;
  const HotWords& hot_words_;
  BeamOptions options_;
  int64_t pause_frames_;
  int blank_ = symbols_.Blank();
  // The symbol between words, or -1.
  int space_ = lexicon_.IsOpen() ? -1 : symbols_.Find(Symbols::kSpace).value_or(-1);
  std::vector<Prefix> beam_;  // Best first.
  std::vector<Prefix> next_;
  std::unordered_map<uint64_t, size_t> places_;  // In `next_`.
  std::vector<int> likeliest_;                   // Of this frame's symbols.
  double best_ = 0;
  int64_t quiet_frames_ = 0;
  int64_t final_length_ = 0;
  WordJoiner joiner_{times_};
  std::vector<Hypothesis> ranked_;  // After Finish.
};

}  // namespace

std::unique_ptr<Search> NewBeamSearch(const Language& language, const BeamOptions& options,
                                      FrameTimes times) {
  return std::make_unique<BeamSearch>(language, options, times);
}

}  // namespace linnet
