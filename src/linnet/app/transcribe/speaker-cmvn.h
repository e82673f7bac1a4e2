#pragma once

#include "linnet/app/transcribe/audio-sources.h"
#include "linnet/feat/cmvn.h"

namespace linnet {

/// Measures each speaker of a data folder, as Kaldi's steps/compute_cmvn_stats.sh does.
class SpeakerCmvn final : public AudioSources::Consumer {
 public:
  /// The front end normalises nothing itself, and must outlive this.
  SpeakerCmvn(const Frontend& frontend, std::string utt2spk);

  void Add(const Recording& recording) override;
  void Expect(size_t /*recordings*/) override {}
  void Flush() override {}
  void Finish() override {}
  std::vector<std::string> TakeFailures() override { return {}; }

  /// Throws unless the utterance has a speaker.
  CmvnStats& StatsOf(const Origin& origin);

 private:
  const Frontend& frontend_;
  std::string utt2spk_;
  std::vector<KeyedLine> speakers_;
  std::map<std::pair<std::string, int>, CmvnStats>
      stats_;  // By speaker and side of a conversation.
};

}  // namespace linnet
