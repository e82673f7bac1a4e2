#pragma once

#include "linnet/decode/word-stream.h"

namespace linnet {

/// Listens for a wake word, and keeps the latest audio, because a detection comes some time after
/// the word's end.
class WakeGate {
 public:
  /// The plan, which finds keywords, must outlive this.
  explicit WakeGate(const SearchPlan& plan) : detector_(plan) {}

  void CheckRate(double rate) const { detector_.CheckedRate(rate); }
  /// The rate is in Hz. It returns the latest wake word that these samples have shown, if any.
  std::optional<Word> Accept(std::span<const float> samples, double rate, bool last);
  /// Goes back to this time in the recording, or as far as the samples have been kept. It returns
  /// the time of the next sample.
  double Rewind(double seconds);
  /// Those since the last call, or since that time. They last until Accept.
  std::span<const float> TakeSamples();
  /// 0 between recordings.
  double Rate() const { return rate_; }
  void Reset();

 private:
  WordStream detector_;
  SampleQueue samples_;
  int64_t next_sample_ = 0;
  double rate_ = 0;
};

}  // namespace linnet
