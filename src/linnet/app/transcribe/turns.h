#pragma once

#include <map>
#include <vector>

#include "linnet/base/word.h"

namespace linnet {

/// What one side of a conversation says without a break.
struct Turn {
  int channel;
  std::vector<Word> words;

  double Start() const { return words.front().start; }
  double End() const { return words.back().end; }
};

/// The speaker's name in a transcript. The number is that of --channel.
std::string SpeakerOf(int channel);

/// The turns in the order of their starts, from each channel's words in the order of theirs. Where
/// two speak at once, each finishes the phrase, so that the words do not alternate.
std::vector<Turn> TurnsOf(const std::map<int, std::vector<Word>>& channels);

}  // namespace linnet
