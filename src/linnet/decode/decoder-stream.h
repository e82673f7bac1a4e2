#pragma once

#include <list>

#include "linnet/audio/resampler.h"
#include "linnet/base/word.h"
#include "linnet/decode/speech-gate.h"
#include "linnet/decode/token-search.h"
#include "linnet/decode/update-pacer.h"

namespace linnet {

/// One recording on its way through a model with a <Decoder>. It cuts the audio into windows, which
/// wait until DecodeTogether reads them. The words do not depend on when that is.
class DecoderStream {
 public:
  /// The windows that share the decoder's steps. More would cost memory and gain little.
  static constexpr int kBatchWindows = 3;

  /// The plan must outlive it.
  static std::unique_ptr<DecoderStream> New(const DecoderPlan& plan, double rate);
  virtual ~DecoderStream() = default;

  /// One channel on Audio's scale.
  void Accept(std::span<const float> samples, bool last);
  int NumWaiting() const;
  /// Whether its windows should be read before more audio comes.
  virtual bool IsFull() const { return NumWaiting() >= kBatchWindows; }
  /// Until none waits.
  static void DecodeTogether(std::span<DecoderStream* const> streams, TokenSearch& search);
  /// For live audio, when no window waits: it may read the window that is still being filled. What
  /// is said before a pause of `pause_seconds` becomes final, as does what two readings agree on.
  virtual void Update(TokenSearch& /*search*/, double /*pause_seconds*/) {}

  std::vector<Word> TakeFinal();
  /// The words of that reading which are not final.
  std::vector<Word> Partial() const;
  /// No word that has not been taken begins before this time.
  double QuietUntil() const;
  /// Its code. Empty until it is known.
  std::string Language() const;

 protected:
  struct Window {
    Speech speech;  // It has the rows, though it may lack their samples.
    CuMatrix<float> features{Device::Cpu()};
    bool with_timestamps = false;
    bool is_second_try = false;  // At what the window before has left unread.
    bool is_read = false;
    std::vector<Word> words;
  };
  using Windows = std::list<Window>;

  DecoderStream(const DecoderPlan& plan, double rate);

  /// At the model's rate.
  virtual void Cut(std::span<const float> samples, bool last) = 0;
  /// Gives the window its words, with their times in its own rows. It may add a window for what
  /// they leave out.
  virtual void Interpret(Reading reading, Windows::iterator window) = 0;
  /// In the recording: the first row that a later window may have.
  virtual int64_t FirstUncutRow() const = 0;

  const DecoderPlan& plan_;
  Windows windows_;  // In order of time.
  Window partial_;   // It follows them, and has only its speech's rows and its words.
  int language_;
  UpdatePacer pacer_;

 private:
  /// `latest_end` is that of the word before, or -1, and becomes this one's.
  void PlaceInRecording(const Speech& speech, Word& word, double& latest_end) const;

  Resampler resampler_;
  std::vector<float> resampled_;
  double seconds_ = 0;      // Of the recording so far.
  double latest_end_ = -1;  // Of the words that were taken, if any.
};

// The two ways to cut a recording.

/// Windows are filled with speech, and end in pauses. What the decoder has left unread at a
/// window's end gets another window.
std::unique_ptr<DecoderStream> NewGuardedStream(const DecoderPlan& plan, double rate);
/// OpenAI's way: each window starts at the last timestamp in the one before.
std::unique_ptr<DecoderStream> NewSequentialStream(const DecoderPlan& plan, double rate);

}  // namespace linnet
