#pragma once

#include "linnet/api/recognizer.h"
#include "linnet/api/wake-gate.h"

namespace linnet {

/// What a session does: it takes one recording to results, each of which ends at an endpoint. With
/// a wake word, it hears only the command after each.
class ResultStream {
 public:
  /// The plans must outlive this. That of the wake word may be null.
  ResultStream(const SearchPlan& plan, const SearchPlan* wake_plan, double wake_timeout);

  WordStream& Words() { return stream_; }
  /// Throws if the next chunk cannot have this rate, and changes nothing.
  void CheckRate(double rate) const;
  /// On Audio's scale. A rate of 0 is the model's.
  void Accept(std::span<const float> samples, double rate);
  void Finish();
  /// Drops the recording, but for its final words.
  void Abandon();

  std::vector<Result> TakeResults();
  Result Partial();

 private:
  void Collect();
  void CollectSentences();
  void CollectWords();
  void CloseResult();
  void FinishWords();

  void AcceptBehindGate(std::span<const float> samples, double rate, bool last);
  /// Of the results from `first` on, it keeps one as the command, unless that ends after `limit`.
  void EndCommand(size_t first, double limit = HUGE_VAL);
  void PlaceInRecording(Result& result) const;

  const SearchPlan& plan_;
  WordStream stream_{plan_};
  std::vector<Word> open_;  // Final, but before their endpoint.
  std::vector<Result> results_;

  std::unique_ptr<WakeGate> gate_;
  double wake_timeout_;
  bool is_awake_ = false;
  double command_start_ = 0;  // In the recording.
};

}  // namespace linnet
