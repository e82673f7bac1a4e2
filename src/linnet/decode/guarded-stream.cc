#include <algorithm>
#include <cmath>
#include <numeric>

#include "linnet/decode/decoder-stream.h"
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
  GuardedStream(const DecoderPlan& plan, double rate, double flush_seconds)
      : DecoderStream(plan, rate), gate_(plan), flush_rows_(plan.RowsIn(flush_seconds)) {}

 private:
  static constexpr float kActive = 0.5F;

  void Cut(std::span<const float> samples, bool last) override {
    gate_.Accept(samples, last, speech_, [this] { CutIfDue(); });
    if (last) AddWindow(std::exchange(speech_, {}), windows_.end());
  }

  void CutIfDue() {
    constexpr double kPauseSeconds = 0.3;
    const int full = plan_.window_rows;
    while (speech_.NumRows() > full) {
      const int width = std::clamp(plan_.RowsIn(kPauseSeconds), 1, std::max(full / 8, 1));
      AddWindow(speech_.TakeFirst(QuietestRow(speech_, full * 3 / 4, full, width)), windows_.end());
    }
    if (flush_rows_ > 0 && gate_.QuietRows() == flush_rows_)
      AddWindow(std::exchange(speech_, {}), windows_.end());
  }

  /// The margin after a cut may be all that is left, and a decoder would invent words for it.
  void AddWindow(Speech speech, Windows::iterator before, bool is_second_try = false) {
    if (ActiveRows(speech, 0) == 0) return;
    CuMatrix<float> features = plan_.frontend.Frames(speech.samples);
    windows_.insert(before, {.speech = std::move(speech),
                             .features = std::move(features),
                             .is_second_try = is_second_try});
  }

  static int ActiveRows(const Speech& speech, int first) {
    const auto rest = std::span(speech.rows).subspan(std::min(first, speech.NumRows()));
    return static_cast<int>(
        std::ranges::count_if(rest, [](Speech::Row row) { return row.activity >= kActive; }));
  }

  /// A detector takes many a sneeze or a bark for a word, but the decoder would describe those.
  bool IsOnlyASound(const Reading& reading, const Speech& speech) const {
    constexpr float kShareOfSounds = 0.4F;
    constexpr double kLongestSoundSeconds = 2;
    return reading.suppressed_share > kShareOfSounds &&
           ActiveRows(speech, 0) < plan_.RowsIn(kLongestSoundSeconds);
  }

  void Interpret(Reading reading, Windows::iterator window) override {
    // The last tokens reach this far beyond where they mostly look.
    constexpr double kLastWordsSeconds = 1.5;
    constexpr double kLeastUnreadSeconds = 1;
    Speech& speech = window->speech;
    if (IsOnlyASound(reading, speech)) return;
    const int heard = RowsHeard(reading.tokens, speech.NumRows());
    const int end = std::min(heard + plan_.RowsIn(kLastWordsSeconds), speech.NumRows());
    // Without a detector, any noise after the last word would count.
    const bool can_tell = plan_.detector != nullptr || reading.is_cut_short;
    // A second try that gets nowhere is at something that the decoder cannot read, such as song.
    const bool is_stuck = window->is_second_try && heard < plan_.RowsIn(kLastWordsSeconds);
    const bool has_unread =
        can_tell && !is_stuck && ActiveRows(speech, end) >= plan_.RowsIn(kLeastUnreadSeconds);
    const std::vector<int> starts =
        TokenStarts(reading.tokens, 0, has_unread ? end : speech.NumRows());
    window->words = WordsOfTokens(plan_.decoder.tokens, reading.tokens, starts);
    if (!has_unread) return;
    // Each window moves on by some seconds, whatever the decoder has made of it.
    const int cut = std::max({starts.back(), plan_.RowsIn(kLeastUnreadSeconds), 1});
    Speech unread = std::exchange(speech, {});
    speech = unread.TakeFirst(std::min(cut, unread.NumRows()));
    AddWindow(std::move(unread), std::next(window), /*is_second_try=*/true);
  }

  int64_t FirstUncutRow() const override {
    return speech_.rows.empty() ? gate_.FirstUndecided() : speech_.rows[0].place;
  }

  SpeechGate gate_;
  int flush_rows_;
  Speech speech_;  // For the next window.
};

}  // namespace

std::unique_ptr<DecoderStream> NewGuardedStream(const DecoderPlan& plan, double rate,
                                                double flush_seconds) {
  return std::make_unique<GuardedStream>(plan, rate, flush_seconds);
}

}  // namespace linnet
