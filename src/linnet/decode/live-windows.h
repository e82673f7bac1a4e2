#pragma once

#include "linnet/decode/search-plan.h"
#include "linnet/decode/update-pacer.h"

namespace linnet {

/// Gets words sooner from a model that takes windows, by running it again over the latest seconds
/// of one utterance.
class LiveWindows {
 public:
  /// The plan must outlive this. The utterance starts `offset` seconds into its recording.
  LiveWindows(const SearchPlan& plan, double offset)
      : plan_(plan), offset_(offset), times_(FrameTimes::Of(plan.GetModel(), offset)) {}

  void Hear(double seconds) { pacer_.Hear(seconds); }
  /// If a run is due, it gives the search those rows that two runs agree on.
  void Update(WindowedStream& windows, Search& search);
  /// Must follow each run of a full window, which may join on to such rows.
  void AfterFullWindow(WindowedStream& windows, Search& search);
  /// The latest run's words after the rows that the search has.
  const std::vector<Word>& Partial() const { return partial_; }
  /// If it found none: the time up to which it heard that. Otherwise 0.
  double QuietUntil() const { return quiet_until_; }

 private:
  void Run(WindowedStream& windows, Search& search);
  std::vector<Word> WordsOf(const WindowedStream& windows) const;
  /// The row from which a run with these words goes on after those that are final.
  int64_t RowToResume(const WindowedStream& windows, std::span<const Word> words) const;
  int64_t RowAt(double seconds) const {
    return std::llround((seconds - times_.first) / times_.step);
  }

  const SearchPlan& plan_;
  double offset_;
  FrameTimes times_;
  UpdatePacer pacer_;
  Word last_final_;  // It has no text unless a live run gave the latest rows.
  std::vector<Word> partial_;
  double quiet_until_ = 0;
};

}  // namespace linnet
