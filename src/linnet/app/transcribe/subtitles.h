#pragma once

#include <vector>

#include "linnet/app/transcribe/turns.h"
#include "linnet/base/options.h"
#include "linnet/base/word.h"

namespace linnet {

struct SubtitleOptions {
  int line_width = 42;
  int lines = 2;

  void Register(Options& options);
};

bool EndsSentence(const Word& word);

/// Makes SRT or WebVTT of one recording's words, which come in the order of their starts. Its
/// subtitles never overlap. Each call returns the text that is now known.
class Subtitles {
 public:
  Subtitles(const SubtitleOptions& options, bool is_vtt) : options_(options), is_vtt_(is_vtt) {}

  std::string Add(const Word& word);
  /// Tells it that no further word starts before this time.
  std::string Advance(double seconds);

  /// All the subtitles of a conversation. Each has one speaker, whom it names, and they overlap
  /// only where the speakers do.
  static std::string OfTurns(const std::vector<Turn>& turns, const SubtitleOptions& options,
                             bool is_vtt);

 private:
  /// One subtitle. Its times are in milliseconds.
  struct Cue {
    int64_t start;
    int64_t end;
    int64_t end_of_speech;
    std::string text;
  };

  /// With the speaker's name in front, where that takes room on the screen.
  std::vector<Word> AsShown(std::span<const Word> words) const;
  bool Fits(std::span<const Word> words) const;
  void Append(const Word& word);
  void CutAtPause(double next_start);
  /// Makes a subtitle of the first `count` words. The next word starts at `next_start`.
  void Cut(size_t count, double next_start);
  std::string TakeText();

  SubtitleOptions options_;
  bool is_vtt_;
  std::string speaker_;
  std::vector<Word> words_;
  std::vector<Cue> ready_;
  int64_t cues_ = 0;
  int64_t shown_until_ = 0;  // In milliseconds.
};

}  // namespace linnet
