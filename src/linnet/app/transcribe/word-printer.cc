#include "linnet/app/transcribe/word-printer.h"

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <cmath>

#include "linnet/base/script.h"
#include "linnet/base/text.h"
#include "linnet/report/markup.h"

namespace linnet {
namespace {

// The usual limits of a subtitle: two lines of 42 columns, for 7 s.
constexpr int kLineColumns = 42;
constexpr double kLongestCueSeconds = 7;
constexpr double kLongestPauseInCue = 0.8;
constexpr double kLingerSeconds = 0.5;

/// With three digits of its distance from 1, so that high scores do not tie. It is rounded down,
/// so that as a threshold it still finds its detection.
std::string ScoreText(double score) {
  const int digits = score < 1 ? 2 - static_cast<int>(std::floor(std::log10(1 - score))) : 3;
  const int shown = std::clamp(digits, 3, 15);
  const double scale = std::pow(10, shown);
  return fmt::format("{:.{}f}", std::floor(score * scale) / scale, shown);
}

int ColumnsOf(const Word& word) {
  const auto characters =
      std::ranges::count_if(word.text, [](char byte) { return (byte & 0xc0) != 0x80; });
  return static_cast<int>(characters) * (StartsUnspaced(word.text) ? 2 : 1) + (word.joined ? 0 : 1);
}

int ColumnsOf(std::span<const Word> words) {
  int columns = -1;
  for (const Word& word : words) columns += ColumnsOf(word);
  return columns;
}

/// Where to break them so that the longer line is shortest.
size_t BestBreak(std::span<const Word> words) {
  if (ColumnsOf(words) <= kLineColumns) return words.size();
  const auto longer = [&](size_t place) {
    return std::max(ColumnsOf(words.first(place)), ColumnsOf(words.subspan(place)));
  };
  size_t best = words.size();
  for (size_t place = 1; place < words.size(); ++place) {
    if (longer(place) < longer(best)) best = place;
  }
  return best;
}

std::string Timestamp(double seconds, char decimal_mark) {
  const int64_t ms = std::llround(seconds * 1000);
  return fmt::format("{:02}:{:02}:{:02}{}{:03}", ms / 3'600'000, ms / 60'000 % 60, ms / 1000 % 60,
                     decimal_mark, ms % 1000);
}

/// SRT has no escapes, so an invisible word joiner keeps players from seeing markup.
std::string SubtitleText(std::string text, bool is_vtt) {
  using Replacements = std::vector<std::pair<std::string_view, std::string_view>>;
  for (const auto& [from, to] :
       is_vtt ? Replacements{{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}}
              : Replacements{{"<", "<\u2060"}, {"{", "{\u2060"}, {"-->", "--\u2060>"}})
    boost::replace_all(text, from, to);
  return text;
}

}  // namespace

bool WordPrinter::IsOneLine() const {
  return format_ == "text" &&
         (kind_ == SearchPlan::Kind::kWords || kind_ == SearchPlan::Kind::kLabel);
}

void WordPrinter::Start(const Origin& origin) {
  const bool is_first = origin_.key.empty();
  Require(is_first || origin.recording == origin_.recording ||
              !(IsSubtitles() || format_ == "audacity"),
          "--format={} has no place for a recording's name, so it takes one at a time", format_);
  if (is_first && format_ == "vtt") output_.Write("WEBVTT\n\n");
  origin_ = origin;
  is_open_ = true;
  if (IsOneLine()) output_.Write(origin.key);
}

void WordPrinter::Print(const std::vector<Word>& words, const Word& begun) {
  for (const Word& word : words) {
    if (IsOneLine()) {
      PrintInLine(word);
    } else if (IsSubtitles()) {
      AddToCue(word);
    } else {
      output_.Write(LineOf(word));
    }
    printed_ = 0;
  }
  if (IsOneLine() && !begun.text.empty()) PrintInLine(begun);
  output_.Flush();
}

void WordPrinter::End() {
  if (is_open_ && IsOneLine()) output_.Write("\n");
  is_open_ = false;
  PrintCue(HUGE_VAL);
  printed_ = 0;
  output_.Flush();
}

void WordPrinter::PrintAlternatives(const Origin& origin,
                                    const std::vector<Hypothesis>& alternatives) {
  for (int rank = 1; const Hypothesis& hypothesis : alternatives) {
    if (format_ == "json") {
      output_.Write(fmt::format(R"({{"key":{},"rank":{},"text":{},"score":{:.3f}}})"
                                "\n",
                                JsonString(origin.key), rank++,
                                JsonString(TextOf(hypothesis.words)), hypothesis.score));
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

std::string WordPrinter::LineOf(const Word& word) const {
  const double start = origin_.start + word.start;
  const double end = origin_.start + word.end;
  const int channel = std::max(origin_.channel, 0) + 1;
  const std::string score = kind_ == SearchPlan::Kind::kKeywords
                                ? ScoreText(word.confidence)
                                : fmt::format("{:.3f}", word.confidence);
  if (format_ == "ctm")
    return fmt::format("{} {} {:.2f} {:.2f} {} {}\n", origin_.recording, channel, start,
                       end - start, word.text, score);
  if (format_ == "rttm")
    return fmt::format("SPEAKER {} {} {:.3f} {:.3f} <NA> <NA> {} {} <NA>\n", origin_.recording,
                       channel, start, end - start, word.text, score);
  if (format_ == "audacity") return fmt::format("{:.6f}\t{:.6f}\t{}\n", start, end, word.text);
  if (format_ == "segments") {
    return fmt::format("{0}-{1}-{2:08.0f} {0} {3:.3f} {4:.3f}{5}\n", origin_.recording, word.text,
                       1000 * start, start, end,
                       origin_.channel >= 0 ? fmt::format(" {}", origin_.channel) : "");
  }
  if (format_ == "json") {
    return fmt::format(R"({{"key":{},"word":{},"start":{:.2f},"end":{:.2f},"confidence":{}}})"
                       "\n",
                       JsonString(origin_.key), JsonString(word.text), word.start, word.end, score);
  }
  if (kind_ == SearchPlan::Kind::kKeywords)
    return fmt::format("{} {} {:.2f} {}\n", origin_.key, word.text, word.start, score);
  return fmt::format("{} {:.3f} {:.3f} {}\n", origin_.key, word.start, word.end, word.text);
}

void WordPrinter::AddToCue(const Word& word) {
  std::vector<Word> longer = cue_;
  longer.push_back(word);
  const size_t place = BestBreak(longer);
  const bool fits = std::max(ColumnsOf(std::span(longer).first(place)),
                             ColumnsOf(std::span(longer).subspan(place))) <= kLineColumns;
  if (!cue_.empty() && (!fits || word.end - cue_.front().start > kLongestCueSeconds ||
                        word.start - cue_.back().end > kLongestPauseInCue))
    PrintCue(word.start);
  cue_.push_back(word);
}

void WordPrinter::PrintCue(double latest_end) {
  if (cue_.empty()) return;
  const bool is_vtt = format_ == "vtt";
  const size_t place = BestBreak(cue_);
  std::array<std::string, 2> lines;
  for (size_t index = 0; index < cue_.size(); ++index)
    AppendWord(cue_[index], lines[index < place ? 0 : 1]);
  const double end =
      std::max(std::min(cue_.back().end + kLingerSeconds, latest_end), cue_.back().end);
  const char mark = is_vtt ? '.' : ',';
  output_.Write(fmt::format("{}\n{} --> {}\n{}\n\n", ++cues_,
                            Timestamp(origin_.start + cue_.front().start, mark),
                            Timestamp(origin_.start + end, mark),
                            SubtitleText(std::string(Trim(lines[0] + "\n" + lines[1])), is_vtt)));
  cue_.clear();
}

}  // namespace linnet
