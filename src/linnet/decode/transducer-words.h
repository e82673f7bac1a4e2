#pragma once

#include "linnet/decode/hot-words.h"
#include "linnet/decode/word-joiner.h"

namespace linnet {

/// A symbol that a transducer has written.
struct Emission {
  bool operator==(const Emission&) const = default;

  int symbol;
  int64_t frame;
  int duration;  // The frames that it moved on, which may be none.
  float log_prob;
};

/// Makes words of a transducer's symbols.
class TransducerWords {
 public:
  /// The symbols must outlive this.
  TransducerWords(const Symbols& symbols, FrameTimes times)
      : symbols_(&symbols), joiner_(times, WordJoiner::Parting::kNothing) {}

  /// Finished words go to `words`.
  void Add(const Emission& emission, std::vector<Word>& words) {
    const std::string& text = symbols_->TextOf(emission.symbol);
    if (text.empty()) return;
    // The word before may have its last symbol in this frame too, and words must not overlap.
    end_frame_ = std::min(end_frame_, emission.frame);
    joiner_.EndBefore(end_frame_);
    // Punctuation often comes well after its word, and is no part of its sound.
    const bool is_silent = IsPunctuation(text) && !Begun().text.empty();
    if (!is_silent) end_frame_ = emission.frame + std::max(emission.duration, 1);
    joiner_.Add(text, emission.frame, emission.log_prob, words);
    joiner_.EndBefore(end_frame_);
  }

  /// Finishes the word that has begun, after this many frames.
  void Close(int64_t frames, std::vector<Word>& words) {
    joiner_.EndBefore(std::min(end_frame_, frames));
    joiner_.Close(words);
  }

  /// It has no text if none has begun.
  const Word& Begun() const { return joiner_.Begun(); }

 private:
  const Symbols* symbols_;
  WordJoiner joiner_;
  int64_t end_frame_ = 0;
};

}  // namespace linnet
