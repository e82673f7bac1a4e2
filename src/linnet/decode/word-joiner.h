#pragma once

#include <cmath>

#include "linnet/base/script.h"
#include "linnet/decode/search.h"

namespace linnet {

/// After this many frames without a symbol, a word is taken to have ended.
inline int64_t WordPauseFrames(FrameTimes times) {
  constexpr double kPauseSeconds = 0.7;
  return std::llround(std::ceil(kPauseSeconds / times.step));
}

/// Makes words of the symbols along a path.
class WordJoiner {
 public:
  /// What parts words, besides the symbols' own spaces.
  enum class Parting : uint8_t { kAtPauses, kNothing };

  explicit WordJoiner(FrameTimes times, Parting parting = Parting::kAtPauses)
      : times_(times), parting_(parting) {}

  /// `text` is the symbol's Symbols::TextOf. Finished words go to `words`.
  void Add(std::string_view text, int64_t frame, double log_prob, std::vector<Word>& words) {
    const bool has_space = text.starts_with(' ');
    if (has_space) text.remove_prefix(1);
    // A model that has heard only single utterances gives no space after the last word of one.
    const bool pause_parts = parting_ == Parting::kAtPauses && IsAfterPause(frame) &&
                             !ends_unspaced_ && !StartsUnspaced(text);
    // In a script without spaces, each character is a word.
    if (has_space || pause_parts || StartsUnspacedCharacter(text)) Close(words);
    if (has_space || pause_parts) follows_word_ = false;
    if (text.empty()) return;
    if (word_.text.empty()) word_ = {.start = times_.At(frame), .joined = follows_word_};
    ends_unspaced_ = EndsUnspaced(text);
    word_.text += text;
    Prolong(frame, log_prob);
  }

  /// For another frame of the same symbol.
  void Prolong(int64_t frame, double log_prob) {
    if (word_.text.empty()) return;
    EndBefore(frame + 1);
    log_prob_ += log_prob;
    ++count_;
    word_.confidence = std::exp(log_prob_ / count_);
  }

  /// Moves the end of the word that has begun.
  void EndBefore(int64_t frame) {
    end_frame_ = frame;
    word_.end = times_.At(end_frame_);
  }

  /// If no space or pause comes, the next word will be joined to this one.
  void Close(std::vector<Word>& words) {
    if (word_.text.empty()) return;
    words.push_back(std::exchange(word_, {}));
    log_prob_ = count_ = 0;
    follows_word_ = true;
  }

  /// It has no text if none has begun.
  const Word& Begun() const { return word_; }
  /// Whether this frame comes long enough after the latest symbol to end its word.
  bool IsAfterPause(int64_t frame) const { return frame - end_frame_ >= pause_frames_; }

 private:
  FrameTimes times_;
  Parting parting_;
  int64_t pause_frames_ = WordPauseFrames(times_);
  Word word_;
  bool ends_unspaced_ = false;
  int64_t end_frame_ = 0;
  double log_prob_ = 0;
  double count_ = 0;  // Of the word's frames that are not blank.
  bool follows_word_ = false;
};

}  // namespace linnet
