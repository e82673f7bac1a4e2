#include "linnet/app/transcribe/turns.h"

#include <algorithm>

#include "linnet/app/transcribe/subtitles.h"

namespace linnet {
namespace {

constexpr double kLongestPauseInPhrase = 0.5;
constexpr double kLongestPauseInTurn = 2;

/// The stretches that are never interrupted, in the order of their starts.
std::vector<Turn> PhrasesOf(const std::map<int, std::vector<Word>>& channels) {
  std::vector<Turn> phrases;
  for (const auto& [channel, words] : channels) {
    const Word* previous = nullptr;
    for (const Word& word : words) {
      if (previous == nullptr || EndsSentence(*previous) ||
          word.start - previous->end > kLongestPauseInPhrase)
        phrases.push_back({channel});
      phrases.back().words.push_back(word);
      previous = &word;
    }
  }
  std::ranges::stable_sort(phrases, {}, &Turn::Start);
  return phrases;
}

}  // namespace

std::string SpeakerOf(int channel) { return "channel-" + std::to_string(channel); }

std::vector<Turn> TurnsOf(const std::map<int, std::vector<Word>>& channels) {
  std::vector<Turn> turns;
  for (const Turn& phrase : PhrasesOf(channels)) {
    const bool goes_on = !turns.empty() && turns.back().channel == phrase.channel &&
                         phrase.Start() - turns.back().End() <= kLongestPauseInTurn;
    if (!goes_on) turns.push_back({phrase.channel});
    std::ranges::copy(phrase.words, std::back_inserter(turns.back().words));
  }
  return turns;
}

}  // namespace linnet
