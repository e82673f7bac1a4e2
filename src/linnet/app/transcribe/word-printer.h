#pragma once

#include "linnet/decode/word-stream.h"
#include "linnet/io/output.h"

namespace linnet {

/// Where an utterance lies, for the formats that speak of recordings.
struct Origin {
  std::string key;
  std::string recording;
  double start = 0;  // In the recording.
  int channel = -1;
};

/// Prints utterances' words on standard output, as soon as they are known.
class WordPrinter {
 public:
  static std::vector<std::string> Formats() {
    return {"text", "ctm", "json", "srt", "vtt", "rttm", "audacity", "segments"};
  }

  WordPrinter(std::string format, SearchPlan::Kind kind)
      : format_(std::move(format)), kind_(kind) {}

  void Start(const Origin& origin);
  /// `begun` is how the next word surely starts, if it has a text.
  void Print(const std::vector<Word>& words, const Word& begun = {});
  /// Ends the utterance's line or subtitle, if one is under way.
  void End();
  /// The N best, in place of Start, Print and End.
  void PrintAlternatives(const Origin& origin, const std::vector<Hypothesis>& alternatives);

 private:
  bool IsOneLine() const;
  bool IsSubtitles() const { return format_ == "srt" || format_ == "vtt"; }
  std::string LineOf(const Word& word) const;
  void PrintInLine(const Word& word);
  void AddToCue(const Word& word);
  /// It stays on the screen a little after its last word, but not beyond `latest_end`.
  void PrintCue(double latest_end);

  std::string format_;
  SearchPlan::Kind kind_;
  Output output_{"-"};
  Origin origin_;
  bool is_open_ = false;
  size_t printed_ = 0;  // Bytes of the word that has begun.
  std::vector<Word> cue_;
  int64_t cues_ = 0;
};

}  // namespace linnet
