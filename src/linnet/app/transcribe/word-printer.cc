#include "linnet/app/transcribe/word-printer.h"

#include <algorithm>
#include <cmath>

#include "linnet/base/text.h"
#include "linnet/report/markup.h"

namespace linnet {
namespace {

/// With three digits of its distance from 1, so that high scores do not tie. It is rounded down,
/// so that as a threshold it still finds its detection.
std::string ScoreText(double score) {
  const int digits = score < 1 ? 2 - static_cast<int>(std::floor(std::log10(1 - score))) : 3;
  const int shown = std::clamp(digits, 3, 15);
  const double scale = std::pow(10, shown);
  return fmt::format("{:.{}f}", std::floor(score * scale) / scale, shown);
}

/// Start and end are rounded, not the duration, so that neighbours do not come to overlap.
std::string StartAndDuration(const Word& word, int digits) {
  const double scale = std::pow(10, digits);
  const double start = std::round(word.start * scale);
  return fmt::format("{0:.{2}f} {1:.{2}f}", start / scale,
                     (std::round(word.end * scale) - start) / scale, digits);
}

}  // namespace

void WordPrinter::Expect(size_t recordings) const {
  Require(recordings <= 1 || !TakesOneRecording(format_),
          "found several recordings, but --format={} has no place for a recording's name, so it "
          "takes one at a time",
          format_);
}

void WordPrinter::Start(const Origin& origin) {
  const bool is_first = origin_.key.empty();
  if (origin.recording != origin_.recording) {
    EndRecording();
    Expect(is_first ? 1 : 2);  // An archive or a pipe cannot be counted in advance.
  }
  if (is_first && format_ == "vtt") output_.Write("WEBVTT\n\n");
  origin_ = origin;
  is_open_ = true;
  has_sentence_ = false;
  if (IsOneLine()) output_.Write(origin.key);
}

void WordPrinter::Print(const std::vector<Word>& words, const Word& begun) {
  if (ShowsSentences()) return;
  for (Word word : words) {
    word.text = InCase(word.text);
    if (IsOneLine()) {
      PrintInLine(word);
      printed_ = 0;
    } else if ((format_ == "text" || format_ == "json") && !origin_.takes_turns) {
      output_.Write(UtteranceLine(origin_.key, {word, origin_.channel}));
    } else {
      word.start += origin_.start;
      word.end += origin_.start;
      waiting_.push_back({word, origin_.channel});
    }
  }
  if (!origin_.is_part && !origin_.takes_turns) {
    for (const Placed& placed : std::exchange(waiting_, {})) output_.Write(RecordingText(placed));
  }
  // In another case, a letter may depend on those after it.
  if (IsOneLine() && !begun.text.empty() && text_.letter_case == "keep") PrintInLine(begun);
  output_.Flush();
}

void WordPrinter::Print(const std::vector<Sentence>& sentences) {
  if (!ShowsSentences() || sentences.empty()) return;
  for (const Sentence& sentence : sentences) output_.Write(SentenceLine(sentence));
  has_sentence_ = true;
  output_.Flush();
}

void WordPrinter::PrintPartial(const std::vector<Word>& words) {
  const std::string text = InCase(TextOf(words));
  if (text == partial_) return;
  partial_ = text;
  output_.Write(fmt::format(R"({{"key":{},"partial":{}}})"
                            "\n",
                            JsonString(origin_.key), JsonString(text)));
  output_.Flush();
}

void WordPrinter::Advance(double seconds) {
  if (origin_.is_part) return;
  output_.Write(subtitles_.Advance(origin_.start + seconds));
  output_.Flush();
}

void WordPrinter::End() {
  if (is_open_ && ShowsSentences() && !has_sentence_) output_.Write(SentenceLine({}));
  if (is_open_ && IsOneLine()) output_.Write("\n");
  is_open_ = false;
  printed_ = 0;
  Advance(HUGE_VAL);
  if (origin_.takes_turns && !origin_.is_part) EndRecording();
  output_.Flush();
}

void WordPrinter::EndRecording() {
  // NIST's tools want CTM by channel first.
  std::ranges::stable_sort(waiting_, {}, [this](const Placed& placed) {
    return std::pair(format_ == "ctm" ? std::max(placed.channel, 0) : 0, placed.word.start);
  });
  if (origin_.takes_turns) {
    output_.Write(ConversationText());
  } else {
    for (const Placed& placed : waiting_) output_.Write(RecordingText(placed));
  }
  waiting_.clear();
  output_.Write(subtitles_.Advance(HUGE_VAL));
  output_.Flush();
}

void WordPrinter::PrintAlternatives(const Origin& origin,
                                    const std::vector<Hypothesis>& alternatives) {
  for (int rank = 1; const Hypothesis& hypothesis : alternatives) {
    if (format_ == "json") {
      output_.Write(fmt::format(R"({{"key":{},"rank":{},"text":{},"score":{:.3f}}})"
                                "\n",
                                JsonString(origin.key), rank++,
                                JsonString(InCase(TextOf(hypothesis.words))), hypothesis.score));
      continue;
    }
    Origin numbered = origin;
    numbered.key = numbered.recording = fmt::format("{}-{}", origin.key, rank++);
    Start(numbered);
    Print(hypothesis.words);
    End();
  }
  output_.Flush();
}

void WordPrinter::PrintInLine(const Word& word) {
  if (printed_ == 0 && !word.joined) output_.Write(" ");
  output_.Write(std::string_view(word.text).substr(printed_));
  printed_ = word.text.size();
}

std::string WordPrinter::InCase(const std::string& text) const {
  return text_.letter_case == "keep" ? text : text_.Apply(text);
}

std::string WordPrinter::ScoreOf(const Word& word) const {
  return kind_ == SearchPlan::Kind::kKeywords ? ScoreText(word.confidence)
                                              : fmt::format("{:.3f}", word.confidence);
}

std::string WordPrinter::UtteranceLine(const std::string& key, const Placed& placed) const {
  const Word& word = placed.word;
  if (format_ == "json") {
    return fmt::format(
        R"({{"key":{},"word":{},"start":{:.2f},"end":{:.2f},"confidence":{},"channel":{}}})"
        "\n",
        JsonString(key), JsonString(word.text), word.start, word.end, ScoreOf(word),
        std::max(placed.channel, 0));
  }
  const std::string speaker = origin_.takes_turns ? " " + SpeakerOf(placed.channel) : "";
  if (kind_ == SearchPlan::Kind::kKeywords)
    return fmt::format("{} {} {:.2f} {}{}\n", key, word.text, word.start, ScoreOf(word), speaker);
  return fmt::format("{} {:.3f} {:.3f} {}{}\n", key, word.start, word.end, word.text, speaker);
}

std::string WordPrinter::SentenceLine(const Sentence& sentence) const {
  const std::string text = InCase(TextOf(sentence.words));
  if (format_ == "text") return origin_.key + (text.empty() ? "" : " ") + text + "\n";
  std::vector<std::string> tags;
  for (const auto& [name, value] : sentence.tags)
    tags.push_back(JsonString(name) + ":" + JsonString(value));
  return fmt::format(
      R"({{"key":{},"text":{},"rule":{},"tags":{{{}}},"start":{:.2f},"end":{:.2f},"misfit":{}}})"
      "\n",
      JsonString(origin_.key), JsonString(text), text.empty() ? "null" : JsonString(sentence.rule),
      Join(tags, ","), sentence.start, sentence.end,
      text.empty() ? "null" : fmt::format("{:.2f}", sentence.misfit));
}

std::string WordPrinter::ConversationText() {
  std::map<int, std::vector<Word>> channels;
  for (const Placed& placed : waiting_) channels[placed.channel].push_back(placed.word);
  if (IsSubtitles())
    return Subtitles::OfTurns(TurnsOf(channels), subtitle_options_, format_ == "vtt");
  std::string text;
  if (format_ == "text" && HasSentences()) {
    for (const Turn& turn : TurnsOf(channels)) {
      text += fmt::format("{} {:.2f} {:.2f} {} {}\n", origin_.recording, turn.Start(), turn.End(),
                          SpeakerOf(turn.channel), TextOf(turn.words));
    }
    return text;
  }
  for (const Placed& placed : waiting_) {
    text += format_ == "text" || format_ == "json" ? UtteranceLine(origin_.recording, placed)
                                                   : RecordingText(placed);
  }
  return text;
}

std::string WordPrinter::RecordingText(const Placed& placed) {
  const Word& word = placed.word;
  if (IsSubtitles()) return subtitles_.Add(word);
  const std::string& recording = origin_.recording;
  const int channel = std::max(placed.channel, 0) + 1;
  if (format_ == "ctm")
    return fmt::format("{} {} {} {} {}\n", recording, channel, StartAndDuration(word, 2), word.text,
                       ScoreOf(word));
  const std::string speaker = origin_.takes_turns ? SpeakerOf(placed.channel) : "";
  const auto after_speaker = [&](char separator) {
    return speaker.empty() ? word.text : speaker + separator + word.text;
  };
  if (format_ == "rttm") {
    // A class stands in the speaker's field. A word has a field, and a type of line, of its own.
    const bool is_word = kind_ != SearchPlan::Kind::kLabel && kind_ != SearchPlan::Kind::kSegments;
    const std::string name = is_word ? speaker : after_speaker('-');
    const std::string fields =
        is_word ? word.text + " lex " + (name.empty() ? "<NA>" : name) : "<NA> <NA> " + name;
    // NIST's tools want each speaker declared.
    std::string info = fmt::format("SPKR-INFO {} {} <NA> <NA> <NA> unknown {} <NA> <NA>\n",
                                   recording, channel, name);
    if (name.empty() || !declared_.insert(info).second) info.clear();
    return info + fmt::format("{} {} {} {} {} {} <NA>\n", is_word ? "LEXEME" : "SPEAKER", recording,
                              channel, StartAndDuration(word, 3), fields, ScoreOf(word));
  }
  if (format_ == "audacity")
    return fmt::format("{:.6f}\t{:.6f}\t{}\n", word.start, word.end, after_speaker(' '));
  return fmt::format("{0}-{1}-{2:08.0f} {0} {3:.3f} {4:.3f}{5}\n", recording, after_speaker('-'),
                     1000 * word.start, word.start, word.end,
                     placed.channel >= 0 ? fmt::format(" {}", placed.channel) : "");
}

}  // namespace linnet
