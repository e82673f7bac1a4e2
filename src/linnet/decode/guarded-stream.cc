#include <algorithm>
#include <cmath>
#include <numeric>

#include "linnet/decode/agreement.h"
#include "linnet/decode/decoder-stream.h"
#include "linnet/decode/hot-words.h"
#include "linnet/decode/token-words.h"

namespace linnet {
namespace {

/// The middle of the quietest stretch of `width` rows from `first` up to `end`. Of two that are
/// about as quiet, it is the later.
int QuietestRow(const Speech& speech, int first, int end, int width) {
  constexpr double kCostOfEarliest = 0.1;
  const size_t row_samples = speech.samples.size() / speech.rows.size();
  std::vector<double> costs;
  for (int row = first; row < end; ++row) {
    const auto samples = std::span(speech.samples).subspan(row * row_samples, row_samples);
    costs.push_back(
        std::sqrt(std::inner_product(samples.begin(), samples.end(), samples.begin(), 0.0)));
  }
  const double usual = std::reduce(costs.begin(), costs.end()) / (end - first) + 1;
  for (int row = first; double& cost : costs) cost = cost / usual + speech.rows[row++].activity;
  std::pair<double, int> best = {HUGE_VAL, end};
  for (int start = 0; start + width <= end - first; ++start) {
    const double mean = std::reduce(&costs[start], &costs[start] + width) / width;
    const double cost = mean - kCostOfEarliest * start / (end - first);
    if (cost < best.first) best = {cost, first + start + (width + 1) / 2};
  }
  return best.second;
}

class GuardedStream final : public DecoderStream {
 public:
  GuardedStream(const DecoderPlan& plan, double rate)
      : DecoderStream(plan, rate),
        gate_(plan),
        flush_rows_(plan.RowsIn(plan.options.flush_seconds)) {}

  void Update(TokenSearch& search, double pause_seconds) override {
    is_live_ = true;
    if (speech_.ActiveRows() == 0) return;
    const bool has_stopped = gate_.QuietRows() >= plan_.RowsIn(kStopSeconds);
    if (!HasReadAll() && (pacer_.IsDue() || (has_stopped && pacer_.MayHurry())))
      pacer_.Run([&] { ReadUnfinishedWindow(search); });
    const bool ends_at_pauses = plan_.options.flush_seconds < 0;
    if (ends_at_pauses && gate_.QuietRows() >= plan_.RowsIn(pause_seconds)) FinishIfRead();
  }

 private:
  // Speech is taken to have stopped after this long, though it may only have paused.
  static constexpr double kStopSeconds = 0.2;
  // The last tokens reach this far beyond where they mostly look.
  static constexpr double kLastWordsSeconds = 1.5;
  static constexpr double kLeastUnreadSeconds = 1;

  void Cut(std::span<const float> samples, bool last) override {
    gate_.Accept(samples, last, speech_, [this] { CutIfDue(); });
    if (last) FinishIfRead();
    if (last) AddWindow(TakeSpeech(speech_.NumRows()), windows_.end());
  }

  /// The first rows of the window that is being filled. Any reading of that is then out of date.
  Speech TakeSpeech(int rows) {
    partial_ = {};
    reading_.reset();
    return rows == speech_.NumRows() ? std::exchange(speech_, {}) : speech_.TakeFirst(rows);
  }

  /// Whether the latest reading has heard all the speech of that window, and a stop after it.
  bool HasReadAll() const {
    return reading_ &&
           speech_.ActiveRows(std::max(read_rows_ - plan_.RowsIn(kStopSeconds), 0)) == 0;
  }

  void FinishIfRead() {
    if (!reading_ || !HasReadAll()) return;
    Reading reading = std::move(*reading_);
    Speech speech = TakeSpeech(speech_.NumRows()).TakeFirst(read_rows_);
    language_ = partial_language_;
    Interpret(std::move(reading),
              windows_.insert(windows_.end(), {.speech = std::move(speech), .is_read = true}));
  }

  void ReadUnfinishedWindow(TokenSearch& search) {
    const CuMatrix<float> features = plan_.frontend.Frames(speech_.samples);
    // A word or two say little of the language, so it is settled only with the first final words.
    partial_language_ = language_;
    read_rows_ = speech_.NumRows();
    Reading reading =
        std::move(search.Read({{{features, read_rows_, false, &partial_language_}}})[0]);
    std::vector<Word> words;
    if (!IsOnlyASound(reading, speech_))
      words = WordsOfTokens(plan_.decoder.tokens, reading.tokens,
                            TokenStarts(reading.tokens, 0, read_rows_));
    const size_t agreed = CountAgreedWords(partial_.words, words);
    partial_ = {.speech = {speech_.rows}, .words = std::move(words)};
    reading_ = std::move(reading);
    for (size_t count = agreed; count > 0; --count) {
      if (const int row = RowOfBreakAfter(count); row > 0) {
        FinishWords(count, row);
        return;
      }
    }
  }

  /// Where the window may be cut after this many partial words, or 0. The rest is then read without
  /// them, so it takes a pause, and the end of a sentence unless the window has grown long.
  int RowOfBreakAfter(size_t count) const {
    constexpr double kLongWindowSeconds = 10;
    constexpr double kLeastPauseSeconds = 0.12;
    const std::vector<Word>& words = partial_.words;
    if (count + 1 >= words.size()) return 0;
    const Word& word = words[count - 1];
    const bool ends_sentence =
        std::string_view(".?!").find(word.text.back()) != std::string_view::npos;
    if (!ends_sentence && read_rows_ < plan_.RowsIn(kLongWindowSeconds)) return 0;
    // The pause may lie in the time of either word. It must hold the place where they meet.
    const auto is_quiet = [&](int row) {
      return row >= 0 && row < read_rows_ && speech_.rows[row].activity < Speech::kActive;
    };
    for (auto row = static_cast<int>(word.end); row <= words[count].start; ++row) {
      if (!is_quiet(row)) continue;
      int first = row;
      int end = row;
      while (is_quiet(first - 1)) --first;
      while (is_quiet(end)) ++end;
      const bool parts_them = first > word.start && end < words[count].end;
      if (parts_them && end - first >= plan_.RowsIn(kLeastPauseSeconds)) return (first + end) / 2;
    }
    return 0;
  }

  /// Makes the first partial words final, with the rows before `end_row`.
  void FinishWords(size_t count, int end_row) {
    std::vector<Word> words = std::move(partial_.words);
    std::vector<Word> rest(words.begin() + static_cast<ptrdiff_t>(count), words.end());
    words.resize(count);
    windows_.push_back({.speech = TakeSpeech(end_row), .is_read = true, .words = std::move(words)});
    language_ = partial_language_;
    for (Word& word : rest) {
      word.start = std::max(word.start - end_row, 0.0);
      word.end = std::max(word.end - end_row, 0.0);
    }
    partial_ = {.speech = {speech_.rows}, .words = std::move(rest)};
  }

  void CutIfDue() {
    constexpr double kPauseSeconds = 0.3;
    const int full = plan_.window_rows;
    while (speech_.NumRows() > full) {
      const int width = std::clamp(plan_.RowsIn(kPauseSeconds), 1, std::max(full / 8, 1));
      AddWindow(TakeSpeech(QuietestRow(speech_, full * 3 / 4, full, width)), windows_.end());
    }
    if (flush_rows_ > 0 && gate_.QuietRows() == flush_rows_) {
      FinishIfRead();
      AddWindow(TakeSpeech(speech_.NumRows()), windows_.end());
    }
  }

  /// The margin after a cut may be all that is left, and a decoder would invent words for it.
  void AddWindow(Speech speech, Windows::iterator before, bool is_second_try = false) {
    if (speech.ActiveRows() == 0) return;
    CuMatrix<float> features = plan_.frontend.Frames(speech.samples);
    windows_.insert(before, {.speech = std::move(speech),
                             .features = std::move(features),
                             .is_second_try = is_second_try});
  }

  /// A detector takes many a sneeze or a bark for a word, but the decoder would describe those.
  bool IsOnlyASound(const Reading& reading, const Speech& speech) const {
    constexpr float kShareOfSounds = 0.4F;
    constexpr double kLongestSoundSeconds = 2;
    return reading.suppressed_share > kShareOfSounds &&
           speech.ActiveRows() < plan_.RowsIn(kLongestSoundSeconds);
  }

  /// Whisper may leap over whole sentences. The reading then ends before the leap, so that the rest
  /// gets another window.
  void CutAtSkip(const Speech& speech, Reading& reading) const {
    constexpr double kLeastSkippedSeconds = 4;
    if (plan_.detector == nullptr) return;
    const size_t count = CountBeforeSkip(reading.tokens, [&](int first, int end) {
      return speech.ActiveRows(first) - speech.ActiveRows(end) >=
             plan_.RowsIn(kLeastSkippedSeconds);
    });
    if (count == 0) return;
    reading.tokens.resize(count + 1);
    reading.tokens.back().peak_row = reading.tokens[count - 1].peak_row;
    reading.is_cut_short = true;
  }

  /// Punctuation and the end do not count, as they may look ahead to the next sentence.
  int FurthestWordRow(const Reading& reading, const Speech& speech) const {
    int furthest = 0;
    for (const Reading::Token& token : reading.tokens) {
      if (!token.attention) return speech.NumRows();
      const std::string text = plan_.decoder.tokens.BytesOf(token.id);
      if (!text.empty() && !IsPunctuation(text)) furthest = std::max(furthest, token.peak_row);
    }
    return furthest;
  }

  /// Where the speech starts that a reading which has reached the row `heard` has left out.
  std::optional<int> FirstUnreadRow(const Speech& speech, const Reading& reading, int heard) const {
    constexpr double kPauseSeconds = 0.7;
    constexpr double kShortestPhraseSeconds = 0.6;
    const int end = heard + plan_.RowsIn(kLastWordsSeconds);
    if (speech.ActiveRows(end) >= plan_.RowsIn(kLeastUnreadSeconds)) return end;
    // No word reaches across a long pause, so there a shorter phrase is surely unread too.
    const std::optional<int> pause =
        speech.PauseFrom(FurthestWordRow(reading, speech), plan_.RowsIn(kPauseSeconds));
    const bool is_phrase =
        pause && speech.ActiveRows(*pause) >= plan_.RowsIn(kShortestPhraseSeconds);
    return is_phrase ? pause : std::nullopt;
  }

  void Interpret(Reading reading, Windows::iterator window) override {
    Speech& speech = window->speech;
    if (IsOnlyASound(reading, speech)) return;
    CutAtSkip(speech, reading);
    const int heard = RowsHeard(reading.tokens, speech.NumRows());
    // Without a detector, any noise after the last word would count.
    const bool can_tell = plan_.detector != nullptr || reading.is_cut_short;
    // A second try that gets nowhere is at something that the decoder cannot read, such as song.
    const bool is_stuck = window->is_second_try && heard < plan_.RowsIn(kLastWordsSeconds);
    const std::optional<int> first_unread =
        can_tell && !is_stuck ? FirstUnreadRow(speech, reading, heard) : std::nullopt;
    const std::vector<int> starts =
        TokenStarts(reading.tokens, 0, first_unread.value_or(speech.NumRows()));
    window->words = WordsOfTokens(plan_.decoder.tokens, reading.tokens, starts);
    if (!first_unread) return;
    // Each window moves on by some seconds, whatever the decoder has made of it.
    const int cut = std::max({starts.back(), plan_.RowsIn(kLeastUnreadSeconds), 1});
    Speech unread = std::exchange(speech, {});
    speech = unread.TakeFirst(std::min(cut, unread.NumRows()));
    AddWindow(std::move(unread), std::next(window), /*is_second_try=*/true);
  }

  int64_t FirstUncutRow() const override {
    // In a pause, live audio's result does not wait for the gate to close.
    if (is_live_ && speech_.ActiveRows() == 0) return gate_.FirstPossibleSpeech();
    return speech_.rows.empty() ? gate_.FirstUndecided() : speech_.rows[0].place;
  }

  SpeechGate gate_;
  int flush_rows_;
  Speech speech_;  // For the next window.
  bool is_live_ = false;
  // The latest reading of that, with the rows and the language that it had.
  std::optional<Reading> reading_;
  int read_rows_ = 0;
  int partial_language_ = Decoder::kNoToken;
};

}  // namespace

std::unique_ptr<DecoderStream> NewGuardedStream(const DecoderPlan& plan, double rate) {
  return std::make_unique<GuardedStream>(plan, rate);
}

}  // namespace linnet
