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
  /// The latest run's words after the rows that the search has.
  std::vector<Word> WordsAfter(const WindowedStream& windows) const;

 private:
  void Run(WindowedStream& windows, Search& search);

  const SearchPlan& plan_;
  double offset_;
  FrameTimes times_;
  UpdatePacer pacer_;
  std::vector<Word> words_;
};

}  // namespace linnet
