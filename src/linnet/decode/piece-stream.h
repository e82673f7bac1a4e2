#pragma once

#include <cmath>

#include "linnet/decode/search-plan.h"
#include "linnet/decode/update-pacer.h"

namespace linnet {

/// Cuts an utterance at quiet places into pieces of at most a window, and recognises each by
/// itself.
///
/// A transducer needs this in place of overlapping windows: where its audio starts in the middle of
/// speech, or its rows come from two passes, it drops whole sentences.
class PieceStream {
 public:
  /// The plan and the stream must outlive this. The utterance starts `offset` seconds into its
  /// recording.
  PieceStream(const SearchPlan& plan, ModelStream& stream, const WindowSizes& window, double rate,
              double offset);

  void Accept(std::span<const float> samples, bool last);
  /// For live audio. If a run is due, it reads the piece so far, and ends it after a pause.
  void Update();

  std::vector<Word> TakeFinal() { return std::exchange(final_words_, {}); }
  /// Those of the latest Update.
  std::vector<Word> Partial() const { return partial_; }
  double QuietUntil() const;

 private:
  /// From the start of the piece up to this sample.
  std::vector<Word> WordsBefore(int64_t end);
  /// The mean square of these samples.
  double PowerOf(int64_t first, int64_t end) const;
  /// The middle of the quietest stretch between these samples.
  int64_t QuietestPlace(int64_t first, int64_t end) const;
  void EndPiece(int64_t end, std::vector<Word> words);
  void ReadLatest();

  // Samples are at the model's rate, and count from the start of the utterance.
  int64_t SamplesIn(double seconds) const { return std::llround(seconds * rate_); }
  int64_t SampleAt(double time) const { return SamplesIn(time - offset_); }
  double TimeOf(int64_t sample) const { return offset_ + static_cast<double>(sample) / rate_; }

  const SearchPlan& plan_;
  ModelStream& stream_;
  int64_t longest_;
  double rate_;
  double offset_;
  Resampler resampler_;
  SampleQueue samples_;  // Of the piece.
  int64_t read_until_ = 0;
  UpdatePacer pacer_;
  std::vector<Word> final_words_;
  std::vector<Word> partial_;
};

}  // namespace linnet
