#include "linnet/decode/ngram-sorter.h"

#include <algorithm>
#include <utility>

namespace linnet {

NgramSorter::NgramSorter(NgramTables& tables, size_t expected, bool has_back_offs)
    : tables_(tables), order_(tables.Order() + 1), has_back_offs_(has_back_offs) {
  ReserveLarge(parents_, expected);
  ReserveLarge(words_, expected);
  ReserveLarge(log_probs_, expected);
  if (has_back_offs) ReserveLarge(back_offs_, expected);
}

void NgramSorter::Add(std::span<const int> words, float log_prob, float back_off, int64_t line) {
  constexpr size_t kBatchSize = 64;
  waiting_.push_back({log_prob, back_off, line, words[0]});
  for (const int word : words) waiting_words_.push_back(word);
  if (waiting_.size() == kBatchSize) TakeWaiting();
}

void NgramSorter::TakeWaiting() {
  for (int place = 1; place < order_ - 1; ++place) Descend(place);
  for (size_t index = 0; index < waiting_.size(); ++index) {
    const Waiting& ngram = waiting_[index];
    if (ngram.parent == NgramTables::kAbsent) continue;
    const auto number = static_cast<int>(words_.size());
    if (lines_.empty() || LineIn(lines_.back(), number) != ngram.line)
      lines_.push_back({number, ngram.line});
    parents_.push_back(ngram.parent);
    words_.push_back(waiting_words_[(index + 1) * order_ - 1]);
    log_probs_.push_back(ngram.log_prob);
    if (has_back_offs_) back_offs_.push_back(ngram.back_off);
  }
  waiting_.clear();
  waiting_words_.clear();
}

// This is NgramTables::FindChild for a whole batch. Most steps of a binary search miss the cache,
// and searches that step together wait for their misses together.
void NgramSorter::Descend(int place) {
  const std::span<const int> first_children = tables_.levels[place - 1].first_children;
  const std::span<const int> children = tables_.levels[place].words;
  int longest = 0;
  for (Waiting& ngram : waiting_) {
    const bool is_found = ngram.parent != NgramTables::kAbsent;
    ngram.count = is_found ? first_children[ngram.parent + 1] - first_children[ngram.parent] : 0;
    ngram.first = ngram.count > 0 ? first_children[ngram.parent] : 0;
    longest = std::max(longest, ngram.count);
  }
  for (; longest > 1; longest -= longest / 2) {
    const int* word = &waiting_words_[place];
    for (size_t index = 0; index < waiting_.size(); ++index) {
      Waiting& ngram = waiting_[index];
      const int half = ngram.count / 2;
      // Without a branch, which would be mispredicted half the time.
      ngram.first += half * static_cast<int>(children[ngram.first + half] <= word[index * order_]);
      ngram.count -= half;
      __builtin_prefetch(&children[ngram.first + ngram.count / 2]);
    }
  }
  for (size_t index = 0; index < waiting_.size(); ++index) {
    Waiting& ngram = waiting_[index];
    const bool is_found =
        ngram.count > 0 && children[ngram.first] == waiting_words_[index * order_ + place];
    ngram.parent = is_found ? ngram.first : NgramTables::kAbsent;
  }
}

std::optional<int> NgramSorter::SortSiblings(Grouping& by_parent,
                                             std::vector<int>& sorted_words) const {
  std::vector<int>& items = by_parent.items;
  for (size_t place = 0; place < items.size(); ++place) sorted_words[place] = words_[items[place]];
  std::optional<int> first_repeat;
  std::vector<std::pair<int, int>> siblings;  // A word, and the n-gram that ends in it.
  for (size_t parent = 0; parent + 1 < by_parent.starts.size(); ++parent) {
    const int start = by_parent.starts[parent];
    const std::span words(sorted_words.data() + start, by_parent.starts[parent + 1] - start);
    // Most toolkits write them in order.
    if (std::ranges::adjacent_find(words, std::greater_equal()) == words.end()) continue;
    siblings.clear();
    for (size_t index = 0; index < words.size(); ++index)
      siblings.emplace_back(words[index], items[start + index]);
    std::ranges::sort(siblings);
    for (size_t index = 0; index < words.size(); ++index) {
      const auto [word, ngram] = siblings[index];
      words[index] = word;
      items[start + index] = ngram;
      if (index > 0 && word == words[index - 1])
        first_repeat = std::min(first_repeat.value_or(ngram), ngram);
    }
  }
  return first_repeat;
}

std::optional<int64_t> NgramSorter::Finish() {
  TakeWaiting();
  // One array at a time is sorted and freed, which keeps the peak of memory low.
  Grouping by_parent(parents_, tables_.levels.back().Size());
  std::vector<int> sorted_words = std::move(parents_);
  const std::optional<int> repeat = SortSiblings(by_parent, sorted_words);
  words_ = std::vector<int>();
  NgramLevel level{.words = SharedArray(std::move(sorted_words))};
  level.log_probs = SharedArray(by_parent.Arrange(std::move(log_probs_)));
  if (has_back_offs_) level.back_offs = SharedArray(by_parent.Arrange(std::move(back_offs_)));
  tables_.levels.back().first_children = SharedArray(std::move(by_parent.starts));
  tables_.levels.push_back(std::move(level));
  if (!repeat) return std::nullopt;
  const auto next_run = std::ranges::upper_bound(lines_, *repeat, {}, &LineRun::ngram);
  return LineIn(*std::prev(next_run), *repeat);
}

}  // namespace linnet
