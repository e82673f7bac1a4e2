#include "linnet/decode/word-aligner.h"

#include <algorithm>

namespace linnet {
namespace {

// Where a word could end at several phones, this many words after it decide.
constexpr size_t kWordsOfLookAhead = 3;
// Only a graph that is no HCLG has its words and its phones further apart. Memory stays bounded.
constexpr int kMostWaiting = 200;

}  // namespace

void WordAligner::Add(const PathStep& step) {
  if (current_) current_->misfit += step.misfit;
  if (step.word != 0) words_.push_back(step);
  if (step.transition == 0) return;
  // A state's self-loops follow the transition that leaves it, so a phone ends as the next begins.
  const Hybrid::Transition& transition = hybrid_.Of(step.transition);
  if (is_in_last_state_) {
    EndPhone(step.frame);
    current_ = {transition.phone, step.frame};
  }
  is_in_last_state_ = transition.next_state == Hybrid::kExit;
}

void WordAligner::EndPhone(int64_t end) {
  if (!current_) return;
  current_->end = end;
  phones_.push_back(*current_);
  numbers_.push_back(current_->number);
  current_.reset();
}

void WordAligner::Finish(int64_t end) {
  EndPhone(end);
  is_finished_ = true;
}

int WordAligner::SkipSilence(int first) const {
  while (first < std::ssize(numbers_) && pronunciations_.IsSilence(numbers_[first])) ++first;
  return first;
}

WordAligner::Runs WordAligner::RunsOf(size_t word, int first) const {
  constexpr int kMostSilencesTried = 2;
  Runs runs;
  // A word such as <unk> may itself be pronounced as silence.
  const int speech = SkipSilence(first);
  for (int start = std::max(first, speech - kMostSilencesTried); start <= speech; ++start) {
    const auto match = pronunciations_.Find(words_[word].word, std::span(numbers_).subspan(start));
    for (const int length : match.lengths) runs.found.push_back({start, start + length});
    runs.may_grow = runs.may_grow || (match.may_grow && !is_finished_);
  }
  return runs;
}

bool WordAligner::CanGoOn(size_t word, int first) const {
  if (word > kWordsOfLookAhead) return true;
  if (word == words_.size()) return !is_finished_ || SkipSilence(first) == std::ssize(phones_);
  const Runs runs = RunsOf(word, first);
  return runs.may_grow ||
         std::ranges::any_of(runs.found, [&](Run run) { return CanGoOn(word + 1, run.end); });
}

std::optional<WordAligner::Run> WordAligner::ChooseRun() const {
  const bool can_wait = !is_finished_ && std::ssize(words_) < kMostWaiting;
  Runs runs = RunsOf(0, 0);
  if (runs.may_grow && can_wait) return std::nullopt;
  if (runs.found.empty()) return GuessRun();
  const Run fallback = runs.found[0];
  std::erase_if(runs.found, [&](Run run) { return !CanGoOn(1, run.end); });
  if (runs.found.empty()) return fallback;
  // Words may come before their phones, so those that look ahead must have had theirs as well.
  const bool has_seen_enough = words_.size() > kWordsOfLookAhead + 1 && !phones_.empty() &&
                               phones_.back().end > words_[kWordsOfLookAhead + 1].frame;
  if (runs.found.size() > 1 && can_wait && !has_seen_enough) return std::nullopt;
  return runs.found[0];
}

std::optional<WordAligner::Run> WordAligner::GuessRun() const {
  if (words_.size() == 1 && !is_finished_) return std::nullopt;
  const auto count = static_cast<int>(phones_.size());
  const int first = SkipSilence(0);
  int end = std::min(first + 1, count);
  while (end < count && (words_.size() == 1 || phones_[end].end <= words_[1].frame)) ++end;
  while (end > first && pronunciations_.IsSilence(numbers_[end - 1])) --end;
  if (end == first && !is_finished_ && std::ssize(words_) < kMostWaiting) return std::nullopt;
  return Run{first, end};
}

std::vector<WordAligner::AlignedWord> WordAligner::TakeWords() {
  std::vector<AlignedWord> aligned;
  while (!words_.empty()) {
    const std::optional<Run> run = ChooseRun();
    if (!run) break;
    aligned.push_back(TakeFirstWord(*run));
  }
  DropPhones(std::max(static_cast<int>(phones_.size()) - kMostWaiting, 0));
  return aligned;
}

WordAligner::AlignedWord WordAligner::TakeFirstWord(Run run) {
  if (run.end > 0) taken_until_ = phones_[run.end - 1].end;
  AlignedWord word{words_[0].word, taken_until_, taken_until_, 0};
  if (run.first < run.end) word.start = phones_[run.first].start;
  for (int index = run.first; index < run.end; ++index) word.misfit += phones_[index].misfit;
  words_.erase(words_.begin());
  DropPhones(run.end);
  return word;
}

void WordAligner::DropPhones(int count) {
  phones_.erase(phones_.begin(), phones_.begin() + count);
  numbers_.erase(numbers_.begin(), numbers_.begin() + count);
}

std::optional<int64_t> WordAligner::StartOfSpeech() const {
  const int first = SkipSilence(0);
  if (first < std::ssize(phones_)) return phones_[first].start;
  if (current_ && !pronunciations_.IsSilence(current_->number)) return current_->start;
  return std::nullopt;
}

}  // namespace linnet
