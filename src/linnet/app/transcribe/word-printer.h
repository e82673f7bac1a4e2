#pragma once

#include <set>

#include "linnet/app/transcribe/audio-progress.h"
#include "linnet/app/transcribe/subtitles.h"
#include "linnet/data/data-listing.h"
#include "linnet/decode/word-stream.h"

namespace linnet {

/// Where an utterance lies, for the formats that speak of recordings.
struct Origin {
  std::string key;
  std::string recording;
  double start = 0;  // In the recording.
  int channel = -1;
  bool is_part = false;  // Whether its recording may have other utterances.
  bool takes_turns =
      false;  // Whether it is one side of a conversation, which is printed as a whole.
};

struct PrintOptions {
  std::string format;
  SubtitleOptions subtitles;
  TextOptions text;
  bool partials = false;
};

/// Prints utterances' words on standard output, as soon as they are known. In the formats that
/// speak of recordings, those of a recording in parts wait for all its parts, to be put in order.
class WordPrinter {
 public:
  static std::vector<std::string> Formats() {
    return {"text", "ctm", "json", "srt", "vtt", "rttm", "audacity", "segments"};
  }

  WordPrinter(const PrintOptions& options, SearchPlan::Kind kind)
      : format_(options.format),
        text_(options.text),
        kind_(kind),
        shows_partials_(options.partials),
        subtitle_options_(options.subtitles),
        subtitles_(options.subtitles, format_ == "vtt") {}

  /// Whether the format has no place for a recording's name.
  static bool TakesOneRecording(std::string_view format) {
    return format == "srt" || format == "vtt" || format == "audacity";
  }

  /// Throws if the format cannot hold that many.
  void Expect(size_t recordings) const;
  void Start(const Origin& origin);
  /// `begun` is how the next word surely starts, if it has a text.
  void Print(const std::vector<Word>& words, const Word& begun = {});
  /// With a grammar, text and JSON show these in place of the words.
  void Print(const std::vector<Sentence>& sentences);
  bool ShowsPartials() const { return shows_partials_; }
  /// In JSON, if it has changed.
  void PrintPartial(const std::vector<Word>& words);
  /// Tells it that no further word of the utterance starts before this time.
  void Advance(double seconds);
  /// Ends the utterance, if one is under way.
  void End();
  /// Prints all that waits.
  void EndRecording();
  /// The N best, in place of Start, Print and End.
  void PrintAlternatives(const Origin& origin, const std::vector<Hypothesis>& alternatives);

 private:
  /// A word with its times in the recording.
  struct Placed {
    Word word;
    int channel;
  };

  bool HasSentences() const {
    return kind_ == SearchPlan::Kind::kWords || kind_ == SearchPlan::Kind::kLabel;
  }
  bool ShowsSentences() const {
    return kind_ == SearchPlan::Kind::kSentences && (format_ == "text" || format_ == "json");
  }
  bool IsOneLine() const { return format_ == "text" && HasSentences() && !origin_.takes_turns; }
  bool IsSubtitles() const { return format_ == "srt" || format_ == "vtt"; }
  std::string InCase(const std::string& text) const;
  std::string ScoreOf(const Word& word) const;
  /// In the formats that speak of utterances, and in those that speak of recordings.
  std::string UtteranceLine(const std::string& key, const Placed& placed) const;
  std::string RecordingText(const Placed& placed);
  std::string SentenceLine(const Sentence& sentence) const;
  /// Of all the words that wait.
  std::string ConversationText();
  void PrintInLine(const Word& word);

  std::string format_;
  TextOptions text_;
  SearchPlan::Kind kind_;
  bool shows_partials_;
  std::string partial_;  // As it was last printed.
  SubtitleOptions subtitle_options_;
  Subtitles subtitles_;
  OutputBesideBar output_;
  Origin origin_;
  bool is_open_ = false;
  bool has_sentence_ = false;
  size_t printed_ = 0;  // Bytes of the word that has begun.
  std::vector<Placed> waiting_;
  std::set<std::string> declared_;  // RTTM's lines about speakers.
};

}  // namespace linnet
