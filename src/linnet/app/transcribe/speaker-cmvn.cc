#include "linnet/app/transcribe/speaker-cmvn.h"

#include "linnet/base/text.h"

namespace linnet {

SpeakerCmvn::SpeakerCmvn(const Frontend& frontend, std::string utt2spk)
    : frontend_(frontend), utt2spk_(std::move(utt2spk)), speakers_(ReadKeyedLines(utt2spk_)) {
  for (const KeyedLine& line : speakers_) {
    Require(Split(line.rest).size() == 1,
            "{}: found {} fields, expected an utterance and its speaker", line.position,
            Split(line.rest).size() + 1);
  }
}

CmvnStats& SpeakerCmvn::StatsOf(const Origin& origin) {
  const KeyedLine* line = FindLine(speakers_, origin.key);
  Require(line != nullptr, "{} has no speaker for '{}'; --cmvn=utterance needs none", utt2spk_,
          origin.key);
  return stats_[{line->rest, origin.takes_turns ? origin.channel : 0}];
}

void SpeakerCmvn::Add(const Recording& recording) {
  CmvnStats& stats = StatsOf(recording.origin);
  FrontendStream features(frontend_, recording.rate);
  for (auto block = recording.next(); !block.empty(); block = recording.next())
    stats.Add(features.Accept(block, /*last=*/false));
  stats.Add(features.Accept({}, /*last=*/true));
}

}  // namespace linnet
