#include "linnet/decode/keyword-search.h"

#include <algorithm>
#include <cmath>

#include "linnet/base/script.h"
#include "linnet/base/text.h"
#include "linnet/base/unicode.h"
#include "linnet/decode/greedy.h"

namespace linnet {
namespace {

// A detection waits this long for a better one, and where more letters could follow, for those.
constexpr double kHoldSeconds = 0.15;
constexpr double kLetterWaitSeconds = 0.4;
// A keyword may pause this long between symbols.
constexpr double kPauseSeconds = 1.5;

struct Path {
  double log_prob = -HUGE_VAL;
  int64_t first_frame = 0;
  int64_t last_symbol_frame = 0;
};

/// A symbol of one of a keyword's spellings, or the blank after some.
struct State {
  int symbol;
  std::vector<int> earlier;  // The states that lead here.
  bool starts = false;
  bool ends = false;
  Path path;
};

/// The frames and the score of a path that has spelt a keyword. Without one, the score is 0.
struct Match {
  int64_t first_frame = 0;
  int64_t end_frame = 0;
  double score = 0;
};

struct Keyword {
  std::string text;
  bool ends_anywhere;         // Whether more letters may follow it at once.
  double symbols;             // Of its shortest spelling.
  std::vector<State> states;  // Each comes after those that lead to it.
  Match found;                // The best that has yet to be reported.
  int64_t free_from = 0;      // The end of the last detection.
};

std::vector<State> StatesOf(const Symbols::Spellings& spellings, int blank) {
  std::vector<State> states;
  std::vector<std::vector<int>> arriving(spellings.text.size() + 1);
  int place = 0;
  for (const Symbols::Arc& arc : spellings.arcs) {
    if (arc.from != place) {
      place = arc.from;
      states.push_back({blank, arriving[place]});
      arriving[place].push_back(static_cast<int>(states.size()) - 1);
    }
    State state{arc.symbol, arriving[place], arc.from == 0, arc.to == std::ssize(spellings.text)};
    // A symbol twice needs a blank between.
    std::erase_if(state.earlier, [&](int earlier) { return states[earlier].symbol == arc.symbol; });
    arriving[arc.to].push_back(static_cast<int>(states.size()));
    states.push_back(std::move(state));
  }
  return states;
}

class KeywordSearch final : public Search {
 public:
  KeywordSearch(const Symbols& symbols, const KeywordOptions& options)
      : Search(options.times), symbols_(symbols), options_(options) {
    for (const std::string& given : options.keywords) {
      const Symbols::Spellings spellings = WithContext("the keyword " + Quoted(given), [&] {
        return symbols.Spell(symbols.InKnownCase(given));
      });
      Require(!spellings.arcs.empty(), "found an empty keyword");
      const std::string text = Join(Split(NormalizeText(given)), "_");
      keywords_.push_back({text, symbols.AreWords() || EndsUnspaced(text),
                           static_cast<double>(spellings.Shortest().size()),
                           StatesOf(spellings, symbols.Blank())});
    }
  }

  void Finish() override {
    for (Keyword& keyword : keywords_) Report(keyword);
  }

 private:
  /// Whether a word may start with this symbol, whatever came before.
  bool StartsWord(int symbol) const {
    return symbols_.TextOf(symbol).starts_with(' ') || StartsUnspaced(symbols_.TextOf(symbol));
  }

  void Advance(std::span<const float> log_probs) override {
    const bool fresh = best_path_.StepToBest(log_probs);
    const int best = best_path_.Latest();
    if (SecondsSince(last_letter_frame_) >= kPauseSeconds) in_word_ = false;
    for (Keyword& keyword : keywords_) Judge(keyword, Extend(keyword, log_probs), best, fresh);
    if (best == symbols_.Blank()) return;
    in_word_ = symbols_.TextOf(best) != " " && !EndsUnspaced(symbols_.TextOf(best));
    last_letter_frame_ = frame_;
  }

  /// `best` is this frame's likeliest symbol, which is `fresh` if it starts here.
  void Judge(Keyword& keyword, const Path& path, int best, bool fresh) {
    const double score = std::exp(path.log_prob / keyword.symbols);
    Match& found = keyword.found;
    const bool is_better = score >= options_.threshold && score > found.score;
    const bool is_another = path.first_frame >= found.end_frame;
    if (fresh && (!is_better || is_another)) {
      // What the best path gives next ends the keyword, or shows that it began a longer word.
      if (keyword.ends_anywhere || StartsWord(best)) Report(keyword);
      found = {};
    }
    if (score >= options_.threshold && path.first_frame >= keyword.free_from) {
      if (score > found.score) found = {path.first_frame, frame_ + 1, score};
      if (path.first_frame == found.first_frame && score >= found.score / 2)
        found.end_frame = frame_ + 1;
    }
    if (SecondsSince(found.end_frame) >=
        (keyword.ends_anywhere ? kHoldSeconds : kLetterWaitSeconds))
      Report(keyword);
  }

  double SecondsSince(int64_t frame) const { return times_.SecondsIn(frame_ - frame); }

  /// Returns the best path that has spelt it all.
  Path Extend(Keyword& keyword, std::span<const float> log_probs) const {
    Path whole;
    for (auto state = keyword.states.rbegin(); state != keyword.states.rend(); ++state) {
      Path& path = state->path;
      if (state->starts && (!in_word_ || StartsWord(state->symbol))) path = {0, frame_};
      for (const int earlier : state->earlier) {
        if (keyword.states[earlier].path.log_prob > path.log_prob)
          path = keyword.states[earlier].path;
      }
      path.log_prob += log_probs[state->symbol];
      if (state->symbol != symbols_.Blank()) path.last_symbol_frame = frame_;
      if (SecondsSince(path.last_symbol_frame) > kPauseSeconds) path = {};
      if (state->ends && path.log_prob > whole.log_prob) whole = path;
    }
    return whole;
  }

  void Report(Keyword& keyword) {
    const auto [first_frame, end_frame, score] = keyword.found;
    if (score == 0) return;
    final_words_.push_back({keyword.text, times_.At(first_frame), times_.At(end_frame), score});
    keyword.free_from = end_frame;
    keyword.found = {};
  }

  const Symbols& symbols_;
  KeywordOptions options_;
  std::vector<Keyword> keywords_;
  // By the best path: a keyword starts only where a word does.
  CtcPath best_path_{symbols_.Blank()};
  bool in_word_ = false;
  int64_t last_letter_frame_ = 0;
};

}  // namespace

std::unique_ptr<Search> NewKeywordSearch(const Symbols& symbols, const KeywordOptions& options) {
  return std::make_unique<KeywordSearch>(symbols, options);
}

}  // namespace linnet
