#pragma once

#include <map>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "linnet/io/input.h"

namespace linnet {

/// A back-off n-gram model. Without a file it has no words, and every probability is 1.
class NgramModel {
 public:
  static constexpr int kUnknown = -1;

  NgramModel() = default;
  /// From ARPA's text format.
  explicit NgramModel(Input& input);
  static NgramModel Read(std::string_view rxfilename) {
    Input input(rxfilename);
    return NgramModel(input);
  }

  int Order() const { return order_; }
  const std::map<std::string, int, std::less<>>& Words() const { return ids_; }
  /// In any case, and in any normal form.
  bool Knows(std::string_view word) const { return OwnId(word) != kUnknown; }
  /// That of <unk> for a word that it lacks, or kUnknown.
  int IdOf(std::string_view word) const;
  /// The natural logarithm. The context's latest word comes last.
  double LogProb(std::span<const int> context, int word) const;

 private:
  struct Entry {
    float log_prob = 0;
    float back_off = 0;
  };

  int OwnId(std::string_view word) const;
  /// False if one of its words is not among the 1-grams.
  bool ReadEntry(const std::vector<std::string>& fields, int order);
  /// The entry that continues entry `from` with this word, or -1. Entry 0 has no words.
  int Find(int from, int word) const;

  int order_ = 0;
  std::map<std::string, int, std::less<>> ids_;
  std::map<std::string, int, std::less<>> other_forms_;  // In NFC, and that in lower case.
  std::vector<Entry> entries_{1};
  std::unordered_map<uint64_t, int> continuations_;
};

}  // namespace linnet
