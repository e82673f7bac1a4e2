#include "linnet/decode/keyword-search.h"

#include <algorithm>
#include <cmath>

#include "linnet/base/text.h"

namespace linnet {
namespace {

// A detection waits this long for a better one. A keyword may pause this long between symbols.
constexpr double kHoldSeconds = 0.15;
constexpr double kPauseSeconds = 1.5;

struct Path {
  double log_prob = -HUGE_VAL;
  int64_t first_frame = 0;
  int64_t last_symbol_frame = 0;
};

struct Keyword {
  std::string text;
  std::vector<int> states;  // Its symbols, with blanks between.
  std::vector<Path> paths{states.size()};
  Word found;  // Waiting, if it has a text.
};

class KeywordSearch final : public Search {
 public:
  KeywordSearch(const Symbols& symbols, const KeywordOptions& options)
      : symbols_(symbols), options_(options) {
    for (const std::string& text : options.keywords) {
      std::vector<int> states;
      for (const int id :
           WithContext("the keyword " + Quoted(text), [&] { return symbols.Encode(text); }))
        states.insert(states.end(), {id, blank_});
      Require(!states.empty(), "found an empty keyword");
      states.pop_back();
      keywords_.push_back({Join(Split(text), "_"), states});
    }
  }

  void Finish() override {
    for (Keyword& keyword : keywords_) Report(keyword);
  }

 private:
  void Advance(std::span<const float> log_probs) override {
    const auto best = static_cast<int>(std::ranges::max_element(log_probs) - log_probs.begin());
    const bool letter =
        symbols_.AreCharacters() && best != blank_ && symbols_.Names()[best] != Symbols::kSpace;
    const bool inside_word = in_word_ && Seconds(last_letter_frame_) < kPauseSeconds;
    for (Keyword& keyword : keywords_) {
      Extend(keyword, log_probs, /*may_start=*/!inside_word);
      const Path& path = keyword.paths.back();
      const double score = std::exp(
          path.log_prob / ((keyword.states.size() + 1) / 2));  // NOLINT(bugprone-integer-division)
      Word& found = keyword.found;
      if (letter && best != keyword.states.back()) {
        found = {};  // It was the start of a longer word.
      } else if (score >= options_.threshold) {
        if (score > found.confidence) found = {keyword.text, path.first_frame, 0, score};
        found.end_frame = frame_ + 1;
      } else if (Seconds(found.end_frame) >= kHoldSeconds) {
        Report(keyword);
      }
    }
    if (best != blank_) in_word_ = letter;
    if (letter) last_letter_frame_ = frame_;
  }

  double Seconds(int64_t since) const {
    return static_cast<double>(frame_ - since) * options_.frame_seconds;
  }

  void Extend(Keyword& keyword, std::span<const float> log_probs, bool may_start) const {
    const std::vector<int>& states = keyword.states;
    for (int s = static_cast<int>(states.size()) - 1; s >= 0; --s) {
      Path& path = keyword.paths[s];
      if (s == 0 && may_start) path = {0, frame_};
      for (int from = s - 1; from >= std::max(s - 2, 0); --from) {
        if (states[from] != states[s] && keyword.paths[from].log_prob > path.log_prob)
          path = keyword.paths[from];
      }
      path.log_prob += log_probs[states[s]];
      if (states[s] != blank_) path.last_symbol_frame = frame_;
      if (Seconds(path.last_symbol_frame) > kPauseSeconds) path = {};
    }
  }

  void Report(Keyword& keyword) {
    if (keyword.found.text.empty()) return;
    settled_.push_back(std::exchange(keyword.found, {}));
    keyword.paths.back() = {};
  }

  const Symbols& symbols_;
  int blank_ = symbols_.Blank();
  KeywordOptions options_;
  std::vector<Keyword> keywords_;
  // By the best path: a keyword in characters starts only where a word does.
  bool in_word_ = false;
  int64_t last_letter_frame_ = 0;
};

}  // namespace

std::unique_ptr<Search> NewKeywordSearch(const Symbols& symbols, const KeywordOptions& options) {
  return std::make_unique<KeywordSearch>(symbols, options);
}

}  // namespace linnet
