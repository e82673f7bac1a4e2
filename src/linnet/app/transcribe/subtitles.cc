#include "linnet/app/transcribe/subtitles.h"

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <cmath>

#include "linnet/base/text.h"
#include "linnet/base/unicode.h"
#include "linnet/decode/search.h"

namespace linnet {
namespace {

constexpr double kLongestCueSeconds = 7;
constexpr double kLongestPauseInCue = 0.8;
constexpr double kLingerSeconds = 0.5;

/// 2 for the end of a sentence, 1 for that of a clause, and otherwise 0.
int BreakStrength(const Word& word) {
  const auto is_among = [](const std::string& character, std::string_view marks) {
    return marks.find(character) != std::string_view::npos;
  };
  std::vector<std::string> characters = SplitCharacters(word.text);
  while (!characters.empty() && is_among(characters.back(), "\"')]”’»」』")) characters.pop_back();
  if (characters.empty()) return 0;
  if (is_among(characters.back(), ".?!…。？！।؟")) return 2;
  return is_among(characters.back(), ",;:–—，、；：،") ? 1 : 0;
}

/// Each line takes as many words as fit.
std::vector<std::string> Wrapped(std::span<const Word> words, int width) {
  std::vector<std::string> lines(1);
  int used = 0;
  for (const Word& word : words) {
    const int own = DisplayWidth(word.text);
    const int space = used > 0 && !word.joined ? 1 : 0;
    if (used > 0 && used + space + own > width) {
      lines.emplace_back();
      used = own;
    } else {
      used += space + own;
    }
    AppendWord(word, lines.back());
  }
  return lines;
}

/// As few lines as fit, at the narrowest width that needs no more.
std::vector<std::string> EvenLines(std::span<const Word> words, int width) {
  std::vector<std::string> lines = Wrapped(words, width);
  for (--width; width > 0 && lines.size() > 1; --width) {
    std::vector<std::string> narrower = Wrapped(words, width);
    if (narrower.size() > lines.size()) break;
    lines = std::move(narrower);
  }
  return lines;
}

/// Breaks at the strongest punctuation that costs no extra line and leaves none very short.
std::vector<std::string> LinesOf(std::span<const Word> words, int width) {
  std::vector<std::string> best = EvenLines(words, width);
  const size_t count = best.size();
  const auto is_short = [&](const std::string& line) { return 4 * DisplayWidth(line) < width; };
  int strongest = 0;
  for (size_t before = 1; count > 1 && before < words.size(); ++before) {
    const int strength = BreakStrength(words[before - 1]);
    if (strength <= strongest) continue;
    std::vector<std::string> lines = EvenLines(words.first(before), width);
    std::ranges::move(EvenLines(words.subspan(before), width), std::back_inserter(lines));
    if (lines.size() > count || std::ranges::any_of(lines, is_short)) continue;
    best = std::move(lines);
    strongest = strength;
  }
  return best;
}

std::string Timestamp(int64_t ms, char decimal_mark) {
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

void SubtitleOptions::Register(Options& options) {
  options.Add("line-width", &line_width, "Most columns in a subtitle's line", {1, 1000});
  options.Add("lines", &lines, "Most lines in a subtitle", {1, 100});
}

bool EndsSentence(const Word& word) { return BreakStrength(word) == 2; }

std::string Subtitles::Add(const Word& word) {
  Append(word);
  return TakeText();
}

std::string Subtitles::Advance(double seconds) {
  CutAtPause(seconds);
  return TakeText();
}

std::string Subtitles::OfTurns(const std::vector<Turn>& turns, const SubtitleOptions& options,
                               bool is_vtt) {
  Subtitles all(options, is_vtt);
  std::vector<Cue>& cues = all.ready_;
  for (const Turn& turn : turns) {
    Subtitles own(options, is_vtt);
    own.speaker_ = SpeakerOf(turn.channel);
    for (const Word& word : turn.words) own.Append(word);
    own.CutAtPause(HUGE_VAL);
    std::ranges::move(own.ready_, std::back_inserter(cues));
  }
  std::ranges::stable_sort(cues, {}, &Cue::start);
  // A subtitle lingers after its last word only until the next one comes.
  for (size_t next = 1; next < cues.size(); ++next) {
    Cue& cue = cues[next - 1];
    cue.end = std::min(cue.end, std::max({cues[next].start, cue.end_of_speech, cue.start + 1}));
  }
  return all.TakeText();
}

std::vector<Word> Subtitles::AsShown(std::span<const Word> words) const {
  std::vector<Word> shown(words.begin(), words.end());
  // WebVTT has a tag for the speaker.
  if (!speaker_.empty() && !is_vtt_) shown[0].text.insert(0, "[" + speaker_ + "] ");
  return shown;
}

bool Subtitles::Fits(std::span<const Word> words) const {
  return words.size() == 1 ||
         (words.back().end - words.front().start <= kLongestCueSeconds &&
          std::ssize(Wrapped(AsShown(words), options_.line_width)) <= options_.lines);
}

void Subtitles::Append(const Word& word) {
  CutAtPause(word.start);
  words_.push_back(word);
  while (!Fits(words_)) {
    // After the strongest punctuation, unless that would leave only a word or two.
    size_t count = words_.size() - 1;
    for (size_t earlier = count - 1; earlier > 0 && 3 * earlier >= words_.size(); --earlier) {
      if (BreakStrength(words_[earlier - 1]) > BreakStrength(words_[count - 1])) count = earlier;
    }
    Cut(count, words_[count].start);
  }
}

void Subtitles::CutAtPause(double next_start) {
  if (!words_.empty() && next_start - words_.back().end > kLongestPauseInCue)
    Cut(words_.size(), next_start);
}

void Subtitles::Cut(size_t count, double next_start) {
  const std::span<const Word> words = std::span(words_).first(count);
  const double last_end = std::min(
      {words.back().end + kLingerSeconds, next_start, words.front().start + kLongestCueSeconds});
  const int64_t start = std::max<int64_t>(std::llround(1000 * words.front().start), shown_until_);
  shown_until_ = std::max<int64_t>(std::llround(1000 * last_end), start + 1);
  std::string text =
      SubtitleText(Join(LinesOf(AsShown(words), options_.line_width), "\n"), is_vtt_);
  if (!speaker_.empty() && is_vtt_) text.insert(0, "<v " + speaker_ + ">");
  ready_.push_back({start, shown_until_, std::llround(1000 * words.back().end), std::move(text)});
  words_.erase(words_.begin(), words_.begin() + static_cast<ptrdiff_t>(count));
}

std::string Subtitles::TakeText() {
  const char mark = is_vtt_ ? '.' : ',';
  std::string text;
  for (const Cue& cue : ready_) {
    ++cues_;
    text += fmt::format("{}\n{} --> {}\n{}\n\n", cues_, Timestamp(cue.start, mark),
                        Timestamp(cue.end, mark), cue.text);
  }
  ready_.clear();
  return text;
}

}  // namespace linnet
