#include "linnet/decode/agreement.h"

#include <algorithm>

namespace linnet {

size_t CountAgreedWords(std::span<const Word> earlier, std::span<const Word> later) {
  return std::ranges::mismatch(earlier, later, {}, &Word::text, &Word::text).in1 - earlier.begin();
}

double SafeCut(const LiveRun& run) {
  constexpr double kOnsetSeconds = 0.3;        // A word may have begun this long before it shows.
  constexpr double kLeastFutureSeconds = 0.6;  // That a final word was heard with.
  constexpr double kPauseSeconds = 0.7;        // After it, the words need no second run.
  constexpr double kOverdueSeconds = 3;        // Beyond it, no agreement is needed.
  const std::span<const Word> words = run.words;
  const double surely_heard = run.heard_until - kOnsetSeconds;
  const double quiet_since = words.empty() ? run.final_until : words.back().end;
  const bool are_all_agreed = run.agreed == words.size();
  if (words.empty() ||
      run.heard_until - quiet_since >= (are_all_agreed ? kLeastFutureSeconds : kPauseSeconds))
    return std::max(surely_heard, run.final_until);

  double cut = run.final_until;
  for (size_t next = 0; next < words.size(); ++next) {
    const double gap_start = next == 0 ? run.final_until : words[next - 1].end;
    const double gap_end = words[next].start;
    if (run.heard_until - gap_start < kLeastFutureSeconds) break;
    const bool is_overdue = run.heard_until - gap_end >= kOverdueSeconds;
    if (next <= run.agreed || is_overdue) cut = std::max(gap_start, gap_end - kOnsetSeconds);
  }
  // A word without end must not make each run longer than the last.
  return std::max(cut, run.heard_until - 2 * kOverdueSeconds);
}

}  // namespace linnet
