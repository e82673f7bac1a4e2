// What a CTC prefix beam search keeps, and how it ranks one frame's candidates.
#pragma once

#include <cmath>
#include <memory>

#include "linnet/base/word.h"
#include "linnet/decode/key-table.h"
#include "linnet/decode/lexicon.h"

namespace linnet::beam {

/// Prefixes this far below the best, in log-probability, are dropped whatever the beam's size.
inline constexpr double kWidth = 25;

inline double LogAdd(double a, double b) {
  if (a == -HUGE_VAL || b == -HUGE_VAL) return std::max(a, b);
  return std::max(a, b) + std::log1p(std::exp(-std::abs(a - b)));
}

/// All that the search needs of some words in order to rank and merge what follows them.
struct Digest {
  uint64_t hash = 0;  // Of all the words.
  int hot_state = 0;
  uint64_t future_hash = 0;  // Of that state, and the words that the n-gram model still sees.
  double score = 0;          // Of the n-gram model and the bonuses.
};

/// The words of a prefix, latest first.
struct History : Digest {
  static constexpr int64_t kNoFrame = -1;

  History() = default;
  explicit History(const Digest& digest) : Digest(digest) {}
  History(const History&) = delete;
  ~History() {
    // In a loop, because recursion down a long chain would overflow the stack.
    while (earlier && earlier.use_count() == 1) earlier = std::exchange(earlier->earlier, nullptr);
  }

  std::shared_ptr<History> earlier;
  Word word;
  int64_t first_frame = 0;            // Of that word.
  int64_t earliest_frame = kNoFrame;  // Of all the words.
  int64_t length = 0;
  bool in_phrase = false;    // Whether more words must follow.
  std::vector<int> context;  // What the n-gram model still sees.
};

/// Where a prefix stands after its whole words.
struct Spelling {
  int node = 0;  // In the lexicon.
  int last_symbol = 0;
  double ends_in_blank = -HUGE_VAL;
  double ends_in_symbol = -HUGE_VAL;
  double acoustic = -HUGE_VAL;  // The sum of those two probabilities.
  // Of the word being spelt.
  int64_t first_frame = 0;
  int64_t end_frame = 0;
  double log_prob = 0;
  int symbols = 0;
  bool joined = false;
};

struct Prefix : Spelling {
  std::shared_ptr<History> history;
};

/// A prefix for the next frame. Most are dropped, so a word that it ends joins a History only
/// later.
struct Candidate : Spelling {
  const Prefix* parent = nullptr;
  const Lexicon::Entry* ended = nullptr;
  Digest digest;     // With that word.
  double score = 0;  // What it is ranked by.
};

/// One frame's candidates.
class Candidates {
 public:
  /// With `recombines`, one that is well behind another with the same future is dropped.
  Candidates(int beam_size, bool recombines) : beam_size_(beam_size), recombines_(recombines) {}

  void Clear();
  /// Paths to one prefix add up.
  void Offer(const Candidate& candidate);
  /// No offer with a lower score counts. It rises as the beam fills.
  double Floor() const { return floor_; }
  double Best() const { return best_; }
  /// Raises the floor by what has been offered, if there is enough that is new to pay for it.
  void Tighten();
  /// At most a beam of them, best first. They last until the next call.
  const std::vector<const Candidate*>& Survivors();

 private:
  void RankFrom(double least_score);

  size_t beam_size_;
  bool recombines_;
  std::vector<Candidate> all_;
  KeyTable by_words_;   // In `all_`.
  KeyTable by_future_;  // In `ranking_`.
  std::vector<std::pair<double, int>> ranking_;
  std::vector<const Candidate*> survivors_;
  size_t ranked_ = 0;  // How many there were at the last ranking.
  double best_ = -HUGE_VAL;
  double floor_ = -HUGE_VAL;
};

}  // namespace linnet::beam
