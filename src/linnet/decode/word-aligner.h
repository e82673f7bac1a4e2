#pragma once

#include <optional>

#include "linnet/hmm/pronunciations.h"

namespace linnet {

/// A place where a path through a decoding graph leaves an HMM's state, or has a word, or both.
struct PathStep {
  int64_t frame = 0;
  int transition = 0;  // Or 0. It is never a self-loop.
  int word = 0;        // Or 0.
  float misfit = 0;  // The acoustic cost since the step before, over that of each frame's best pdf.
};

/// Gives the words of a path their frames, as the path grows.
///
/// A graph has the words in the right order, but often some phones early or late. So the path's
/// transitions are cut into phones, and each word takes the next run of phones that pronounces it.
class WordAligner {
 public:
  struct AlignedWord {
    int word;
    int64_t start;
    int64_t end;
    float misfit;
  };

  /// Both must outlive this.
  WordAligner(const Hybrid& hybrid, const Pronunciations& pronunciations)
      : hybrid_(hybrid), pronunciations_(pronunciations) {}

  void Add(const PathStep& step);
  /// The path ends before this frame, perhaps in the middle of a word.
  void Finish(int64_t end);
  /// Those that no later step can change.
  std::vector<AlignedWord> TakeWords();
  /// The first frame of a phone that is not silence and that no word has taken, if there is one.
  std::optional<int64_t> StartOfSpeech() const;

 private:
  struct Phone {
    int number;
    int64_t start;
    int64_t end = 0;
    float misfit = 0;
  };

  /// Of the phones.
  struct Run {
    int first;
    int end;
  };

  struct Runs {
    std::vector<Run> found;
    bool may_grow = false;  // Whether later phones could give another.
  };

  void EndPhone(int64_t end);
  int SkipSilence(int first) const;
  /// Where a word may lie, from the phone `first` on or after silence there.
  Runs RunsOf(size_t word, int first) const;
  /// Whether the next few words, from this one on, can lie from that phone on.
  bool CanGoOn(size_t word, int first) const;
  /// Of the first word. Nothing while later steps could change it.
  std::optional<Run> ChooseRun() const;
  /// For a first word with no known pronunciation there: up to the graph's label of the next.
  std::optional<Run> GuessRun() const;
  AlignedWord TakeFirstWord(Run run);
  void DropPhones(int count);

  const Hybrid& hybrid_;
  const Pronunciations& pronunciations_;
  std::vector<PathStep> words_;  // That have no phones yet.
  std::vector<Phone> phones_;    // That have ended, and have no word yet.
  std::vector<int> numbers_;     // Of those phones.
  std::optional<Phone> current_;
  bool is_in_last_state_ = true;  // Of the current phone.
  bool is_finished_ = false;
  int64_t taken_until_ = 0;  // The frame after the latest word.
};

}  // namespace linnet
