#pragma once

#include <deque>

#include "linnet/audio/sample-queue.h"
#include "linnet/decode/class-searches.h"
#include "linnet/decode/decoder-plan.h"
#include "linnet/model/model-stream.h"

namespace linnet {

/// Parts of a recording, joined. It is kept by the rows that an encoder will make of it.
struct Speech {
  struct Row {
    int64_t place;   // Among the rows of the whole recording.
    float activity;  // The probability that somebody speaks.
  };

  /// From this activity on, a row counts as speech.
  static constexpr float kActive = 0.5F;

  int NumRows() const { return static_cast<int>(rows.size()); }
  /// How many rows from this one on are active.
  int ActiveRows(int first = 0) const;
  /// The middle of the first run of at least `least_rows` inactive rows from `first` on that speech
  /// follows.
  std::optional<int> PauseFrom(int first, int least_rows) const;
  /// Removes the first `count` rows, and returns them.
  Speech TakeFirst(int count);

  std::vector<Row> rows;
  std::vector<float> samples;  // As many for each row.
};

/// Lets through the parts of a recording that have speech, with the sound around them. It takes
/// sure signs of speech to open, and then weak ones count, before and after. Without a voice
/// detector it stops only digital silence.
class SpeechGate {
 public:
  /// The plan must outlive this.
  explicit SpeechGate(const DecoderPlan& plan);

  /// At the model's rate. `after_row` is called whenever a row has been judged, and may take rows
  /// from `speech`.
  void Accept(std::span<const float> samples, bool last, Speech& speech,
              FunctionRef<void()> after_row);

  /// No row before this one will yet be let through.
  int64_t FirstUndecided() const { return first_held_; }
  /// Nor will one before this have any sign of speech.
  int64_t FirstPossibleSpeech() const;
  /// Since the latest sign of speech.
  int64_t QuietRows() const { return judged_ - 1 - latest_sign_; }

 private:
  /// The detector hears it at each end of the recording.
  std::vector<float> Silence() const;
  void Detect(ConstMatrixView outputs);
  /// Of the next row to be judged, if that is known yet.
  std::optional<float> NextActivity(bool last);
  void Judge(float activity, Speech& speech);
  void Release(int64_t end, Speech* speech);

  const DecoderPlan& plan_;
  std::optional<ModelStream> detector_;
  SampleQueue samples_;
  std::deque<float> probabilities_;  // The detector's, from `first_probability_` on.
  int64_t first_probability_ = 0;

  std::deque<float> held_;  // The activities from `first_held_` up to `judged_`.
  int64_t first_held_ = 0;
  int64_t judged_ = 0;
  int64_t latest_sign_ = INT32_MIN;
  int64_t first_sign_ = 0;  // Of those that have come without a long pause.
  double evidence_ = 0;
  int64_t end_row_ = INT64_MAX;  // Of the recording, once it has ended.
  bool is_open_ = false;
};

}  // namespace linnet
