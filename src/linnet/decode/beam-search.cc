#include "linnet/decode/beam-search.h"

#include <algorithm>

#include "linnet/base/random.h"
#include "linnet/base/script.h"
#include "linnet/base/text.h"
#include "linnet/decode/beam-prefix.h"
#include "linnet/decode/word-joiner.h"

namespace linnet {
namespace {

class BeamSearch final : public Search {
  using Candidate = beam::Candidate;
  using History = beam::History;
  using Prefix = beam::Prefix;

 public:
  BeamSearch(const Language& language, const BeamOptions& options, FrameTimes times)
      : Search(times),
        symbols_(language.symbols),
        lexicon_(language.lexicon),
        lm_(language.lm),
        hot_words_(language.hot_words),
        options_(options),
        pause_frames_(WordPauseFrames(times)),
        next_(std::max(options.beam_size, options.nbest), /*recombines=*/options.nbest == 1) {
    beam_.push_back(AtRoot(std::make_shared<History>(), /*acoustic=*/0));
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
      Hypothesis fresh{PartialWords(history), -HUGE_VAL};
      const std::string text = TextOf(fresh.words);
      double& total = by_text.try_emplace(text, std::move(fresh)).first->second.score;
      total = beam::LogAdd(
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
    if (options_.nbest == 1 || !ranked_.empty())
      return std::min(Search::QuietUntil(), spelling_since);
    // No word is final, and going through them all for each chunk would take the square of the
    // time.
    const int64_t earliest = best.history->earliest_frame;
    return earliest == History::kNoFrame ? spelling_since : times_.At(earliest);
  }

  std::vector<Hypothesis> Alternatives() const override {
    return options_.nbest > 1 ? ranked_ : std::vector<Hypothesis>();
  }

 private:
  double Score(const beam::Spelling& spelling, const beam::Digest& words) const {
    return spelling.acoustic + words.score +
           options_.lm_weight * lexicon_[spelling.node].best_unigram;
  }
  double Score(const Prefix& prefix) const { return Score(prefix, *prefix.history); }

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

  Prefix AtRoot(std::shared_ptr<History> history, double acoustic) const {
    return {{.last_symbol = blank_, .ends_in_blank = acoustic, .acoustic = acoustic},
            std::move(history)};
  }
  /// As if its unfinished word or phrase had not been said.
  Prefix AtRoot(const Prefix& prefix) const {
    return AtRoot(WholePhrases(prefix.history), prefix.acoustic);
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

  /// What the n-gram model still sees of these words once another has followed.
  std::span<const int> OlderContext(const History& history) const {
    return std::span(history.context)
        .last(std::min<size_t>(history.context.size(), lm_.Order() - 2));
  }

  beam::Digest DigestAfter(const History& before, const Lexicon::Entry& entry) const {
    beam::Digest digest = before;
    digest.hash = RandomBits(before.hash, std::hash<std::string>()(entry.text));
    const bool earns_bonus = !lexicon_.IsOpen() || entry.text.starts_with(' ');
    digest.score += options_.lm_weight * lm_.LogProb(before.context, entry.lm_id) +
                    (earns_bonus ? options_.word_bonus : 0);
    if (!hot_words_.Empty()) {
      const bool is_parted = lexicon_.IsOpen() && IsAfterPause() && !StartsUnspaced(entry.text);
      if (is_parted) digest.score += hot_words_.Read(" ", digest.hot_state);
      digest.score += hot_words_.Read(entry.folded, digest.hot_state);
    }
    digest.future_hash = digest.hot_state;
    if (lm_.Order() <= 1) return digest;
    for (const int id : OlderContext(before))
      digest.future_hash = RandomBits(digest.future_hash, id + 2);
    digest.future_hash = RandomBits(digest.future_hash, entry.lm_id + 2);
    return digest;
  }

  Prefix PrefixOf(const Candidate& candidate) const {
    const std::shared_ptr<History>& before = candidate.parent->history;
    if (candidate.ended == nullptr) return {candidate, before};
    const Lexicon::Entry& entry = *candidate.ended;
    auto history = std::make_shared<History>(candidate.digest);
    history->earlier = before;
    history->word = {entry.text, times_.At(candidate.first_frame), times_.At(candidate.end_frame),
                     std::exp(candidate.log_prob / candidate.symbols), candidate.joined};
    history->first_frame = candidate.first_frame;
    const bool is_first_word =
        before->earliest_frame == History::kNoFrame && !Trim(entry.text).empty();
    history->earliest_frame = is_first_word ? candidate.first_frame : before->earliest_frame;
    history->in_phrase = entry.next != 0;
    history->length = before->length + 1;
    if (lm_.Order() > 1) {
      const std::span<const int> older = OlderContext(*before);
      history->context.reserve(older.size() + 1);
      history->context.assign(older.begin(), older.end());
      history->context.push_back(entry.lm_id);
    }
    return {{candidate.node, candidate.last_symbol, candidate.ends_in_blank,
             candidate.ends_in_symbol, candidate.acoustic},
            std::move(history)};
  }

  void Offer(Candidate& candidate) {
    candidate.score = Score(candidate, candidate.digest);
    next_.Offer(candidate);
  }

  static Candidate After(const Prefix& prefix, int symbol, double log_prob) {
    Candidate after{prefix, &prefix, nullptr, *prefix.history};
    after.acoustic =
        (symbol == prefix.last_symbol ? prefix.ends_in_blank : prefix.acoustic) + log_prob;
    after.ends_in_symbol = after.acoustic;
    after.ends_in_blank = -HUGE_VAL;
    after.last_symbol = symbol;
    return after;
  }

  /// With a blank, or with its last symbol again.
  void Stay(const Prefix& prefix, std::span<const float> log_probs) {
    Candidate same{prefix, &prefix, nullptr, *prefix.history};
    same.ends_in_blank = prefix.acoustic + log_probs[blank_];
    same.ends_in_symbol += log_probs[prefix.last_symbol];
    same.acoustic = beam::LogAdd(same.ends_in_blank, same.ends_in_symbol);
    Offer(same);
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
    Candidate longer = After(prefix, symbol, log_prob);
    if (longer.symbols == 0) longer.first_frame = frame_;
    ++longer.symbols;
    longer.node = node;
    longer.joined = joined;
    longer.end_frame = frame_ + 1;
    longer.log_prob += log_prob;
    // Of two that score alike the first wins, so a whole word comes before the start of a longer.
    for (const Lexicon::Entry& entry : lexicon_[node].words) {
      Candidate whole = longer;
      whole.ended = &entry;
      whole.node = entry.next;
      whole.digest = DigestAfter(*prefix.history, entry);
      Offer(whole);
    }
    if (!lexicon_[node].children.empty()) Offer(longer);
  }

  /// The least log-probability of a symbol that could take this prefix into the next beam.
  double LeastLogProb(const Prefix& prefix) const {
    const double bonus = std::max(options_.word_bonus, 0.0F);
    const double within_width = next_.Best() - beam::kWidth - Score(prefix) - bonus;
    // The n-gram model only takes away, but a hot phrase may lend any amount.
    if (!hot_words_.Empty()) return within_width;
    return std::max(within_width, next_.Floor() - prefix.acoustic - prefix.history->score - bonus);
  }

  static std::span<const std::pair<int, int>> ChildrenBy(const Lexicon::Node& node, int symbol) {
    return std::ranges::equal_range(node.children, symbol, {}, &std::pair<int, int>::first);
  }

  void ExtendBy(const Prefix& prefix, int symbol, double log_prob) {
    const Lexicon::Node node = lexicon_[prefix.node];
    for (const auto& child : ChildrenBy(node, symbol))
      Extend(prefix, symbol, child.second, log_prob);
    if (symbol != space_ || !node.starts_word) return;
    Candidate spaced = After(prefix, space_, log_prob);
    Offer(spaced);
  }

  /// What each of this frame's likeliest symbols would add to the history's score. With an open
  /// lexicon that follows from its hot state alone, which most of the beam shares.
  std::span<const double> BonusesOfLikeliest(const History& history) {
    std::vector<double>& bonuses = bonuses_by_hot_state_[history.hot_state];
    if (!bonuses.empty()) return bonuses;
    for (const int symbol : likeliest_) {
      double bonus = -HUGE_VAL;
      for (const auto& child : ChildrenBy(lexicon_[0], symbol)) {
        for (const Lexicon::Entry& entry : lexicon_[child.second].words)
          bonus = std::max(bonus, DigestAfter(history, entry).score - history.score);
      }
      bonuses.push_back(bonus);
    }
    return bonuses;
  }

  void ExtendByLikeliest(const Prefix& prefix, int tried, std::span<const float> log_probs,
                         double least) {
    const bool knows_bonuses = lexicon_.IsOpen() && !hot_words_.Empty();
    const std::span<const double> bonuses =
        knows_bonuses ? BonusesOfLikeliest(*prefix.history) : std::span<const double>();
    for (size_t rank = 0; rank < likeliest_.size(); ++rank) {
      const int symbol = likeliest_[rank];
      if (log_probs[symbol] < least) break;
      if (knows_bonuses && Score(prefix) + log_probs[symbol] + bonuses[rank] < next_.Floor())
        continue;
      if (symbol != tried && symbol != space_) ExtendBy(prefix, symbol, log_probs[symbol]);
    }
  }

  /// By each symbol but the one that has been `tried`.
  void ExtendByOthers(const Prefix& prefix, int tried, std::span<const float> log_probs) {
    const double least = LeastLogProb(prefix);
    const auto children = lexicon_[prefix.node].children;
    if (children.size() <= likeliest_.size()) {
      for (const auto& [symbol, node] : children) {
        if (log_probs[symbol] >= least && symbol != tried && symbol != space_)
          Extend(prefix, symbol, node, log_probs[symbol]);
      }
    } else {
      ExtendByLikeliest(prefix, tried, log_probs, least);
    }
    if (space_ >= 0 && space_ != tried && log_probs[space_] >= least)
      ExtendBy(prefix, space_, log_probs[space_]);
  }

  /// Where a node has thousands of children, only these symbols are tried.
  void FindLikeliest(std::span<const float> log_probs) {
    constexpr int kFewest = 64;
    const int count = std::min(std::max(options_.beam_size, kFewest), symbols_.Size());
    const float least = LowerBoundOfLargest(log_probs, count);
    ranking_.clear();
    for (int symbol = 0; symbol < std::ssize(log_probs); ++symbol) {
      if (!(log_probs[symbol] < least)) ranking_.emplace_back(-log_probs[symbol], symbol);
    }
    std::ranges::sort(ranking_);
    likeliest_.resize(count);
    for (int rank = 0; rank < count; ++rank) likeliest_[rank] = ranking_[rank].second;
  }

  /// At least `count` of the values reach it, and seldom many more: it ranks the maxima of columns
  /// that the values are folded into.
  float LowerBoundOfLargest(std::span<const float> values, int count) {
    constexpr int kColumnsPerRank = 4;
    const size_t columns = std::min(values.size(), static_cast<size_t>(count) * kColumnsPerRank);
    maxima_.assign(columns, -HUGE_VALF);
    for (; !values.empty(); values = values.subspan(std::min(columns, values.size()))) {
      for (size_t column = 0; column < std::min(columns, values.size()); ++column)
        maxima_[column] = std::max(maxima_[column], values[column]);
    }
    std::ranges::nth_element(maxima_, maxima_.begin() + count - 1, std::greater());
    return maxima_[count - 1];
  }

  void Advance(std::span<const float> log_probs) override {
    FindLikeliest(log_probs);
    next_.Clear();
    bonuses_by_hot_state_.clear();
    // The likeliest ways on come first, so that the floor soon rules out most of the others.
    const int top = likeliest_[likeliest_[0] == blank_ && likeliest_.size() > 1 ? 1 : 0];
    for (const Prefix& prefix : beam_) {
      Stay(prefix, log_probs);
      if (log_probs[top] >= LeastLogProb(prefix)) ExtendBy(prefix, top, log_probs[top]);
    }
    for (const Prefix& prefix : beam_) {
      next_.Tighten();
      ExtendByOthers(prefix, top, log_probs);
    }
    for (const Candidate* candidate : next_.Survivors()) next_beam_.push_back(PrefixOf(*candidate));
    if (!next_beam_.empty()) beam_.swap(next_beam_);
    next_beam_.clear();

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
  beam::Candidates next_;
  int blank_ = symbols_.Blank();
  // The symbol between words, or -1.
  int space_ = lexicon_.IsOpen() ? -1 : symbols_.Find(Symbols::kSpace).value_or(-1);
  std::vector<Prefix> beam_;  // Best first.
  std::vector<Prefix> next_beam_;
  std::vector<int> likeliest_;  // Of this frame's symbols.
  std::vector<std::pair<double, int>> ranking_;
  std::vector<float> maxima_;
  std::map<int, std::vector<double>> bonuses_by_hot_state_;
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
