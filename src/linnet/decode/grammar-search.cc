#include "linnet/decode/grammar-search.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "linnet/base/random.h"
#include "linnet/decode/grammar-tags.h"

namespace linnet {
namespace {

class GrammarSearch final : public Search {
 public:
  GrammarSearch(const Grammar& grammar, float tolerance, FrameTimes times)
      : Search(times), grammar_(grammar), symbols_(grammar.GetSymbols()), tolerance_(tolerance) {
    StartSentence();
  }

  void EndSentencesAtPauses(double seconds) override { pause_seconds_ = seconds; }
  void Finish() override {
    EndSentence();
    tokens_.clear();
  }
  std::vector<Sentence> TakeSentences() override { return std::exchange(sentences_, {}); }

  std::vector<Word> Partial() const override {
    if (tokens_.empty() || !has_speech_) return {};
    return SentenceOf(std::ranges::min(tokens_, {}, &Token::Cost)).words;
  }

  double QuietUntil() const override { return has_speech_ ? times_.At(speech_start_) : Seconds(); }

 private:
  using Arc = Grammar::Arc;
  static constexpr int kNone = -1;

  /// The frames of a word's symbols so far.
  struct Spelling {
    int64_t first_frame = 0;
    int64_t end_frame = 0;
    float log_prob = 0;
    int symbols = 0;
  };

  /// The best path into one state of the search.
  struct Token {
    /// The grammar's weights choose among sentences, and have no say in whether one matches.
    float Cost() const { return misfit - weight; }

    int node = Grammar::kStart;
    int stack = kNone;  // In `stacks_`.
    int symbol = 0;     // Of the latest frame.
    float misfit = 0;
    float weight = 0;
    int step = kNone;  // The latest, in `steps_`.
    Spelling word;
  };

  /// An arc of a path that the result needs: a rule, a word or a tag.
  struct Step {
    int earlier;
    const Arc* arc;
    Spelling word;
  };

  /// Where the innermost rule returns to.
  struct Stack {
    int outer;
    int node;
  };

  void StartSentence() {
    steps_.clear();
    stacks_.clear();
    stack_indices_.clear();
    Offer({.symbol = symbols_.Blank()});
    EndFrame();
  }

  Sentence SentenceOf(const Token& token) const {
    std::vector<const Step*> path;
    for (int step = token.step; step != kNone; step = steps_[step].earlier)
      path.push_back(&steps_[step]);
    std::ranges::reverse(path);
    SentenceBuilder builder;
    std::string rule;
    for (const Step* step : path) {
      const std::string& text = grammar_.Text(step->arc->value);
      const Spelling& word = step->word;
      if (step->arc->kind == Arc::Kind::kRule) {
        rule = text;
      } else if (step->arc->kind == Arc::Kind::kWord) {
        builder.AddWord({text, times_.At(word.first_frame), times_.At(word.end_frame),
                         std::exp(word.log_prob / static_cast<float>(word.symbols))});
      } else if (step->arc->kind == Arc::Kind::kTagStart) {
        builder.StartTag();
      } else {
        builder.AddTag(GrammarTag(text));
      }
    }
    Sentence sentence = std::move(builder).Finish();
    sentence.rule = rule;
    sentence.misfit = token.misfit;
    return sentence;
  }

  void EndSentence() {
    if (!has_speech_) return;
    const Token* best = nullptr;
    for (const Token& token : tokens_) {
      if (token.node == Grammar::kFinal && (best == nullptr || token.Cost() < best->Cost()))
        best = &token;
    }
    Sentence sentence = best != nullptr ? SentenceOf(*best) : Sentence();
    if (sentence.words.empty()) {
      sentence = {.start = times_.At(speech_start_), .end = times_.At(speech_end_)};
    } else {
      sentence.start = sentence.words.front().start;
      sentence.end = sentence.words.back().end;
    }
    final_words_.insert(final_words_.end(), sentence.words.begin(), sentence.words.end());
    sentences_.push_back(std::move(sentence));
    has_speech_ = false;
  }

  int Pushed(int stack, int node) {
    const auto [known, is_new] =
        stack_indices_.try_emplace(int64_t{node} << 32 | (stack + 1), stacks_.size());
    if (is_new) stacks_.push_back({stack, node});
    return known->second;
  }

  /// Keeps it for the next frame, if it is the best in its state. One that `has_moved` to its node
  /// has yet to follow the arcs from there that take no frame.
  void Offer(const Token& token, bool has_moved = true) {
    constexpr size_t kMostStates = 1 << 20;
    const uint64_t state = RandomBits(RandomBits(token.node, token.stack + 1), token.symbol);
    const auto [place, is_new] = places_.try_emplace(state, next_.size());
    if (is_new) {
      Require(next_.size() < kMostStates,
              "found over {} ways for the grammar to go on at one place, expected fewer",
              kMostStates);
      next_.push_back(token);
    } else if (token.Cost() < next_[place->second].Cost()) {
      next_[place->second] = token;
    } else {
      return;
    }
    if (has_moved) moved_.push_back(place->second);
  }

  void FollowWithoutFrame(Token token, const Arc& arc) {
    token.node = arc.to;
    token.weight += arc.weight;
    if (arc.kind == Arc::Kind::kCall) {
      token.stack = Pushed(token.stack, arc.to);
      token.node = arc.value;
    } else if (arc.kind == Arc::Kind::kReturn) {
      token.node = stacks_[token.stack].node;
      token.stack = stacks_[token.stack].outer;
    } else if (arc.kind != Arc::Kind::kFree) {
      steps_.push_back({token.step, &arc, std::exchange(token.word, {})});
      token.step = static_cast<int>(steps_.size()) - 1;
    }
    Offer(token);
  }

  /// Makes the offers the tokens, with all that they reach at once.
  void EndFrame() {
    // In the order of the grammar's text, so that of equal readings the first wins.
    for (size_t index = 0; index < moved_.size(); ++index) {  // NOLINT(modernize-loop-convert)
      const Token token = next_[moved_[index]];
      for (const Arc& arc : grammar_.ArcsFrom(token.node)) {
        if (arc.kind != Arc::Kind::kSymbol) FollowWithoutFrame(token, arc);
      }
    }
    std::erase_if(next_, [this](const Token& token) {
      const std::span<const Arc> arcs = grammar_.ArcsFrom(token.node);
      return token.node != Grammar::kFinal && (arcs.empty() || arcs[0].kind != Arc::Kind::kSymbol);
    });
    tokens_.swap(next_);
    next_.clear();
    moved_.clear();
    places_.clear();
    DropWorst();
  }

  /// Only a wide tolerance leaves so many. Equals stay together, as nothing tells them apart yet.
  void DropWorst() {
    constexpr size_t kMostTokens = 5000;
    if (tokens_.size() <= kMostTokens) return;
    std::vector<float> misfits;
    for (const Token& token : tokens_) misfits.push_back(token.misfit);
    std::ranges::nth_element(misfits, misfits.begin() + kMostTokens);
    std::erase_if(tokens_, [&](const Token& token) { return token.misfit > misfits[kMostTokens]; });
  }

  /// Misfit only grows, so a path that is past the tolerance is dropped without loss.
  void Extend(const Token& token, float best_log_prob) {
    const auto take = [&](int symbol, int node, bool has_moved) {
      const float misfit = token.misfit + (best_log_prob - log_probs_[symbol]);
      if (!(misfit <= tolerance_)) return;
      Token after = token;
      after.node = node;
      after.symbol = symbol;
      after.misfit = misfit;
      if (has_moved && symbol != symbols_.Space()) {
        Spelling& word = after.word;
        word = {word.symbols == 0 ? frame_ : word.first_frame, frame_ + 1,
                word.log_prob + log_probs_[symbol], word.symbols + 1};
      }
      Offer(after, has_moved);
    };
    take(symbols_.Blank(), token.node, /*has_moved=*/false);
    if (token.symbol != symbols_.Blank()) take(token.symbol, token.node, /*has_moved=*/false);
    for (const Arc& arc : grammar_.ArcsFrom(token.node)) {
      if (arc.kind != Arc::Kind::kSymbol) break;
      // A symbol twice needs a blank between.
      if (arc.value != token.symbol) take(arc.value, arc.to, /*has_moved=*/true);
    }
  }

  void Advance(std::span<const float> log_probs) override {
    symbols_.Merge(log_probs, log_probs_);
    const auto best = static_cast<int>(std::ranges::max_element(log_probs_) - log_probs_.begin());
    for (const Token& token : tokens_) Extend(token, log_probs_[best]);
    EndFrame();
    if (best != symbols_.Blank() && best != symbols_.Space()) {
      if (!has_speech_) speech_start_ = frame_;
      has_speech_ = true;
      speech_end_ = quiet_since_ = frame_ + 1;
    } else if (times_.SecondsIn(frame_ + 1 - quiet_since_) >= pause_seconds_) {
      EndSentence();
      StartSentence();  // In silence too, so that memory does not grow.
      quiet_since_ = frame_ + 1;
    }
  }

  const Grammar& grammar_;
  const PlainSymbols& symbols_;
  float tolerance_;
  double pause_seconds_ = HUGE_VAL;
  std::vector<float> log_probs_;  // Of this frame's plain symbols.
  std::vector<Token> tokens_;
  std::vector<Token> next_;
  std::unordered_map<uint64_t, size_t> places_;  // In `next_`, by the state.
  std::vector<size_t> moved_;                    // Places too.
  std::vector<Step> steps_;
  std::vector<Stack> stacks_;
  std::unordered_map<int64_t, int> stack_indices_;
  // By the best free reading, in frames.
  bool has_speech_ = false;
  int64_t speech_start_ = 0;
  int64_t speech_end_ = 0;
  int64_t quiet_since_ = 0;
  std::vector<Sentence> sentences_;
};

}  // namespace

std::unique_ptr<Search> NewGrammarSearch(const Grammar& grammar, float tolerance,
                                         FrameTimes times) {
  return std::make_unique<GrammarSearch>(grammar, tolerance, times);
}

}  // namespace linnet
