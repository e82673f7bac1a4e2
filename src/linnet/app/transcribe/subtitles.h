#pragma once

#include <vector>

#include "linnet/base/options.h"
#include "linnet/base/word.h"

namespace linnet {

struct SubtitleOptions {
  int line_width = 42;
  int lines = 2;

  void Register(Options& options);
};

/// Makes SRT or WebVTT of one recording's words, which come in the order of their starts. Its
/// subtitles never overlap. Each call returns the text that is now known.
class Subtitles {
 public:
  Subtitles(const SubtitleOptions& options, bool is_vtt) : options_(options), is_vtt_(is_vtt) {}

  std::string Add(const Word& word);
  /// Tells it that no further word starts before this time.
  std::string Advance(double seconds);

 private:
  bool Fits(std::span<const Word> words) const;
  /// Makes a subtitle of the first `count` words. The next word starts at `next_start`.
  std::string TakeCue(size_t count, double next_start);

  SubtitleOptions options_;
  bool is_vtt_;
  std::vector<Word> words_;
  int64_t cues_ = 0;
  int64_t shown_until_ = 0;  // In milliseconds.
};

}  // namespace linnet
