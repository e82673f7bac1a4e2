#pragma once

#include "linnet/audio/sample-queue.h"
#include "linnet/base/word.h"

namespace linnet {

/// Finds where a wake word begins and ends. A detector with a long window says only that the word
/// lies in that window, and first says so when the word has just been spoken. So the word is taken
/// to be the loud stretch at the end of that window.
class WakeWordLocator {
 public:
  /// The window reaches `before` and `after` a row's own time. The audio starts `offset` seconds
  /// into the recording.
  WakeWordLocator(double before, double after, double rate, double offset);

  void Accept(std::span<const float> samples);
  /// Takes a detection that lasts from the rise of its score to the peak, and gives it the times of
  /// the word.
  void Locate(Word& detection) const;
  /// No detection that is still to come rises before this time.
  void ForgetBefore(double seconds);

 private:
  int64_t StepAt(double seconds) const;

  double before_;
  double after_;
  double offset_;
  int64_t step_samples_;
  double step_seconds_;
  SampleQueue decibels_;  // Of each step.
  double energy_ = 0;     // Of the step that is under way,
  int64_t samples_ = 0;   // which has this many samples so far.
};

}  // namespace linnet
