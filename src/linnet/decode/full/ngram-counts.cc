#include "linnet/decode/full/ngram-counts.h"

#include "linnet/decode/grouping.h"
#include "linnet/decode/ngram-tables.h"

namespace linnet {
namespace {

/// Counts by induced sorting, without comparisons or hashing. It goes through the sorted
/// occurrences of one order, and files each under the word before it. That leaves the occurrences
/// of the next order sorted, with equal ones side by side.
class NgramCounter {
 public:
  explicit NgramCounter(const Sentences& sentences)
      : tokens_(sentences.tokens),
        vocabulary_(sentences.words.Size()),
        end_(sentences.words.Find(kSentenceEnd)),
        filed_(LargeVector<Occurrence>(tokens_.size())) {}

  NgramCounts CountWords() {
    Grouping by_word(tokens_, vocabulary_);
    buckets_ = std::move(by_word.starts);
    NgramCounts level{.parents = std::vector<int>(vocabulary_),
                      .suffixes = std::vector<int>(vocabulary_)};
    ReserveLarge(sorted_, tokens_.size());
    for (int word = 0; word < vocabulary_; ++word) {
      level.words.push_back(word);
      level.counts.push_back(buckets_[word + 1] - buckets_[word]);
      for (int index = buckets_[word]; index < buckets_[word + 1]; ++index)
        sorted_.push_back({by_word.items[index], word});
    }
    first_with_word_ = level.words;
    return level;
  }

  /// `lower` is the result of the call before.
  NgramCounts CountNext(const NgramCounts& lower) {
    const std::vector<int> bucket_ends = FileUnderWordBefore();
    const std::vector<int> lower_first_with_word = first_with_word_;
    NgramCounts level = MergeEquals(bucket_ends);
    FindLastWordsAndParents(lower, lower_first_with_word, level);
    return level;
  }

 private:
  struct Occurrence {
    int place;  // Of its first word among the tokens.
    int ngram;
  };

  /// Fills `filed_`, where an occurrence's `ngram` is its suffix. Returns the buckets' ends.
  std::vector<int> FileUnderWordBefore() {
    std::vector<int> ends = buckets_;
    for (const auto [place, ngram] : sorted_) {
      const int before = place > 0 ? tokens_[place - 1] : end_;
      if (before != end_) filed_[ends[before]++] = {place - 1, ngram};
    }
    return ends;
  }

  /// Numbers the different n-grams in `filed_`, and gives their suffixes and counts.
  NgramCounts MergeEquals(const std::vector<int>& bucket_ends) {
    NgramCounts level;
    ReserveLarge(level.suffixes, sorted_.size());
    ReserveLarge(level.counts, sorted_.size());
    sorted_.clear();
    for (int word = 0; word < vocabulary_; ++word) {
      first_with_word_[word] = static_cast<int>(level.counts.size());
      for (int index = buckets_[word]; index < bucket_ends[word]; ++index) {
        const auto [place, suffix] = filed_[index];
        if (index == buckets_[word] || suffix != level.suffixes.back()) {
          level.suffixes.push_back(suffix);
          level.counts.push_back(0);
        }
        ++level.counts.back();
        sorted_.push_back({place, static_cast<int>(level.counts.size()) - 1});
      }
    }
    return level;
  }

  /// The parent of "a b c" is the n-gram that starts with "a" and whose suffix, "b", is the parent
  /// of "b c". Both orders are sorted, so one walk through them finds all.
  void FindLastWordsAndParents(const NgramCounts& lower,
                               const std::vector<int>& lower_first_with_word,
                               NgramCounts& level) const {
    const auto size = static_cast<int>(level.suffixes.size());
    level.words = LargeVector<int>(size);
    level.parents = LargeVector<int>(size);
    for (int index = 0; index < size; ++index) {
      level.words[index] = lower.words[level.suffixes[index]];
      level.parents[index] = lower.parents[level.suffixes[index]];
    }
    for (int word = 0; word < vocabulary_; ++word) {
      const int end = word + 1 < vocabulary_ ? first_with_word_[word + 1] : size;
      int parent = lower_first_with_word[word];
      for (int index = first_with_word_[word]; index < end; ++index) {
        const int middle = level.parents[index];
        while (lower.suffixes[parent] != middle) ++parent;
        level.parents[index] = parent;
      }
    }
  }

  const std::vector<int>& tokens_;
  int vocabulary_;
  int end_;
  std::vector<int> buckets_;          // Where each word's starts in `filed_`.
  std::vector<Occurrence> filed_;     // A bucket has room for every occurrence of its word.
  std::vector<Occurrence> sorted_;    // Of the latest order.
  std::vector<int> first_with_word_;  // The first n-gram of that order to start with each word.
};

}  // namespace

std::vector<NgramCounts> CountNgrams(const Sentences& sentences, int order) {
  NgramCounter counter(sentences);
  std::vector<NgramCounts> levels;
  levels.push_back(counter.CountWords());
  while (std::ssize(levels) < order) {
    NgramCounts next = counter.CountNext(levels.back());
    if (next.counts.empty()) break;
    levels.push_back(std::move(next));
  }
  return levels;
}

}  // namespace linnet
