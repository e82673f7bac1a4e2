// An n-gram model's data, as the readers and the estimator make it and the writers take it.
#pragma once

#include "linnet/decode/word-table.h"
#include "linnet/io/shared-array.h"

namespace linnet {

inline constexpr std::string_view kSentenceStart = "<s>";
inline constexpr std::string_view kSentenceEnd = "</s>";
inline constexpr std::string_view kUnknownWord = "<unk>";
/// ARPA's stand-in for the logarithm of 0.
inline constexpr float kLeastLog10 = -99;

/// The n-grams of one order, sorted by their words' ids. They are a level of a tree, in which an
/// n-gram's parent is its context: all its words but the last. Logarithms are to base 10.
struct NgramLevel {
  int Size() const { return static_cast<int>(log_probs.size()); }

  SharedArray<int> words;  // The last of each. Empty for 1-grams, whose index is their word.
  SharedArray<float> log_probs;
  SharedArray<float> back_offs;  // Empty for the highest order, unless that is 1.
  /// Where each one's children start in the next level, and then their end. Empty for the highest.
  SharedArray<int> first_children;
};

struct NgramTables {
  static constexpr int kAbsent = -1;

  int Order() const { return static_cast<int>(levels.size()); }
  /// An n-gram's index in its level, or kAbsent.
  int Find(std::span<const int> ngram) const;
  /// The same for the child of an n-gram of that order.
  int FindChild(int order, int parent, int word) const;
  /// Fills `other_forms` and `other_form_ids` from `words`.
  void AddOtherForms();

  WordTable words;
  WordTable other_forms;  // The words in NFC, and that in lower case, where those differ.
  std::vector<int> other_form_ids;
  std::vector<NgramLevel> levels;  // The 1-grams come first.
};

}  // namespace linnet
