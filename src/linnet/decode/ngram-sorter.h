#pragma once

#include <optional>

#include "linnet/decode/grouping.h"
#include "linnet/decode/ngram-tables.h"

namespace linnet {

/// Takes the n-grams of one order above the first, in any sequence, and makes them the next level
/// of the tables. One whose context the tables lack cannot be reached, and is left out.
class NgramSorter {
 public:
  /// `expected` is how many to make room for.
  NgramSorter(NgramTables& tables, size_t expected, bool has_back_offs);

  /// `line` is its place in a file.
  void Add(std::span<const int> words, float log_prob, float back_off, int64_t line);
  /// Adds the level. Returns the line of the first n-gram that repeats another, if any does.
  std::optional<int64_t> Finish();

 private:
  /// An n-gram that waits for its context to be found.
  struct Waiting {
    float log_prob;
    float back_off;
    int64_t line;
    int parent;  // So far: the n-gram of its first few words.
    // The children of that one which may still be the next.
    int first = 0;
    int count = 0;
  };
  /// From this n-gram on, each stands on the line after the one before.
  struct LineRun {
    int ngram;
    int64_t line;
  };

  void TakeWaiting();
  /// Moves each waiting n-gram's parent on by its word at this place.
  void Descend(int place);
  /// Sorts each group by word. Returns the first n-gram that repeats another, if any does.
  std::optional<int> SortSiblings(Grouping& by_parent, std::vector<int>& sorted_words) const;
  static int64_t LineIn(const LineRun& run, int ngram) { return run.line + (ngram - run.ngram); }

  NgramTables& tables_;
  int order_;
  bool has_back_offs_;
  std::vector<Waiting> waiting_;
  std::vector<int> waiting_words_;  // `order_` for each.
  // These have a value for each n-gram, in the order of arrival.
  std::vector<int> parents_;
  std::vector<int> words_;
  std::vector<float> log_probs_;
  std::vector<float> back_offs_;
  std::vector<LineRun> lines_;
};

}  // namespace linnet
