#include "linnet/decode/alignment.h"

#include <algorithm>
#include <cmath>

#include "linnet/base/text.h"
#include "linnet/base/unicode.h"
#include "linnet/decode/word-joiner.h"

namespace linnet {
namespace {

/// Viterbi's algorithm on CTC's states: the labels, with a blank before, between and after them.
/// A long recording is searched in a band of states that follows the best one. Only a row in each
/// stretch of frames is kept, and the stretch is computed again on the way back.
class Trellis {
 public:
  /// `log_probs` has `columns` for each frame. Labels are columns, and the blank is column 0.
  Trellis(std::span<const float> log_probs, int columns, const std::vector<int>& labels)
      : log_probs_(log_probs),
        columns_(columns),
        frames_(std::ssize(log_probs) / columns),
        column_of_(1) {
    constexpr int64_t kMostCells = 2'000'000'000;
    constexpr int64_t kNarrowest = 8192;
    for (const int label : labels) column_of_.insert(column_of_.end(), {label, 0});
    width_ = std::min(std::ssize(column_of_),
                      std::max(kMostCells / std::max<int64_t>(frames_, 1), kNarrowest));
  }

  /// Each frame's state, or nothing if the labels do not fit.
  std::vector<int64_t> BestPath() const {
    constexpr int64_t kStretch = 512;
    Row row{0, std::vector<float>(width_, kImpossible)};
    row.scores[0] = 0;
    std::vector<Row> kept;
    std::vector<uint8_t> steps(std::min(kStretch, frames_) * width_);
    for (int64_t frame = 0; frame < frames_; ++frame) {
      if (frame % kStretch == 0) kept.push_back(row);
      Advance(frame, row, steps);
    }
    int64_t state = std::ssize(column_of_) - 1;
    if (row.At(state - 1) > row.At(state)) --state;
    if (row.At(state) <= kImpossible / 2) return {};
    std::vector<int64_t> path(frames_);
    std::vector<int64_t> first_states(kStretch);
    for (; !kept.empty(); kept.pop_back()) {
      const int64_t first = (std::ssize(kept) - 1) * kStretch;
      const int64_t count = std::min(kStretch, frames_ - first);
      for (int64_t index = 0; index < count; ++index) {
        Advance(first + index, kept.back(), std::span(steps).subspan(index * width_));
        first_states[index] = kept.back().first_state;
      }
      for (int64_t index = count - 1; index >= 0; --index) {
        path[first + index] = state;
        state -= steps[index * width_ + state - first_states[index]];
      }
    }
    return path;
  }

 private:
  static constexpr float kImpossible = -1e30F;

  struct Row {
    int64_t first_state;
    std::vector<float> scores;  // Beneath the best one.
    int64_t best_state = 0;

    float At(int64_t state) const {
      const int64_t place = state - first_state;
      return place >= 0 && place < std::ssize(scores) ? scores[place] : kImpossible;
    }
  };

  /// `steps` gets how many states back each one's best path has come from.
  void Advance(int64_t frame, Row& row, std::span<uint8_t> steps) const {
    const int64_t states = std::ssize(column_of_);
    const int64_t least_useful = states - 2 * (frames_ - frame);  // An earlier one cannot finish.
    const int64_t wanted = std::max(row.best_state - width_ / 2, least_useful - width_ / 2);
    Row next{std::clamp(wanted, row.first_state, states - width_), std::vector<float>(width_)};
    const float* const emissions = &log_probs_[frame * columns_];
    const float top = row.At(row.best_state);
    float two_back = row.At(next.first_state - 2);
    float one_back = row.At(next.first_state - 1);
    float best = kImpossible;
    for (int64_t place = 0, state = next.first_state; place < width_; ++place, ++state) {
      const float own = row.At(state);
      const bool may_skip = state >= 2 && column_of_[state] != column_of_[state - 2];
      const float nearer = std::max(own, one_back);
      const float skipping = may_skip ? two_back : kImpossible;
      steps[place] = skipping > nearer ? 2 : static_cast<uint8_t>(one_back > own);
      const float score =
          std::max(std::max(nearer, skipping) - top + emissions[column_of_[state]], kImpossible);
      next.scores[place] = score;
      if (score > best) {
        best = score;
        next.best_state = state;
      }
      two_back = std::exchange(one_back, own);
    }
    row = std::move(next);
  }

  std::span<const float> log_probs_;
  int columns_;
  int64_t frames_;
  std::vector<int> column_of_;  // Each state's.
  int64_t width_;
};

std::vector<int> SpellLeniently(const Symbols& symbols, const std::string& word) {
  try {
    return symbols.Encode(symbols.InKnownCase(word));
  } catch (const Error&) {
    return WithContext("the word " + Quoted(word),
                       [&] { return symbols.Encode(symbols.InKnownCase(DropPunctuation(word))); });
  }
}

class Alignment final : public Search {
 public:
  Alignment(const Symbols& symbols, std::string_view transcript, bool by_symbol, FrameTimes times)
      : Search(times), outputs_{symbols.Blank()} {
    const std::optional<int> space = symbols.Find(Symbols::kSpace);
    for (const std::string& word : Split(NormalizeText(transcript))) {
      const std::vector<int> spelling = SpellLeniently(symbols, word);
      if (space && !spelling.empty() && !labels_.empty()) AddLabel(*space, "");
      for (size_t index = 0; index < spelling.size(); ++index) {
        const std::string whole = index == 0 ? " " + word : "";
        AddLabel(spelling[index], by_symbol ? " " + symbols.Names()[spelling[index]] : whole,
                 /*in_word=*/true);
      }
    }
  }

  void Finish() override {
    if (labels_.empty()) return;
    const auto columns = static_cast<int>(outputs_.size());
    const std::vector<int64_t> path = Trellis(log_probs_, columns, labels_).BestPath();
    Require(!path.empty(), "the transcript's {} symbols do not fit into the audio's {} frames",
            labels_.size(), frame_);
    WordJoiner joiner(times_);
    for (int64_t frame = 0; frame < frame_; ++frame) {
      const int64_t label = path[frame] / 2;
      if (path[frame] % 2 == 0 || !in_word_[label]) continue;
      const float log_prob = log_probs_[frame * columns + labels_[label]];
      const bool starts_word =
          !texts_[label].empty() && (frame == 0 || path[frame - 1] != path[frame]);
      if (starts_word) {
        joiner.Add(texts_[label], frame, log_prob, final_words_);
      } else {
        joiner.Prolong(frame, log_prob);
      }
    }
    joiner.Close(final_words_);
  }

 private:
  void AddLabel(int symbol, const std::string& text, bool in_word = false) {
    const auto known = std::ranges::find(outputs_, symbol);
    labels_.push_back(static_cast<int>(known - outputs_.begin()));
    if (known == outputs_.end()) outputs_.push_back(symbol);
    texts_.push_back(text);
    in_word_.push_back(in_word);
  }

  void Advance(std::span<const float> log_probs) override {
    for (const int output : outputs_) log_probs_.push_back(log_probs[output]);
  }

  std::vector<int> outputs_;  // Those that the transcript needs, after the blank.
  std::vector<float> log_probs_;
  // For each label:
  std::vector<int> labels_;         // its place among those outputs,
  std::vector<std::string> texts_;  // the word that it starts,
  std::vector<bool> in_word_;       // and whether it is part of one.
};

}  // namespace

std::unique_ptr<Search> NewAlignment(const Symbols& symbols, std::string_view transcript,
                                     bool by_symbol, FrameTimes times) {
  return std::make_unique<Alignment>(symbols, transcript, by_symbol, times);
}

}  // namespace linnet
