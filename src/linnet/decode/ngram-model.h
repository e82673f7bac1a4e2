#pragma once

#include <span>
#include <string_view>

#include "linnet/decode/ngram-tables.h"
#include "linnet/io/input.h"

namespace linnet {

/// A back-off n-gram model. Without a file it has no words, and every probability is 1.
class NgramModel {
 public:
  static constexpr int kUnknown = WordTable::kAbsent;

  NgramModel() = default;
  /// From ARPA's text or from the compact form, whichever the input holds.
  explicit NgramModel(Input& input);
  explicit NgramModel(NgramTables tables) : tables_(std::move(tables)) {}
  static NgramModel Read(std::string_view rxfilename) {
    Input input(rxfilename);
    return NgramModel(input);
  }
  /// Whether the input starts like a language model, even one that the constructor refuses.
  static bool Recognizes(Input& input);

  int Order() const { return tables_.Order(); }
  const NgramTables& Tables() const { return tables_; }
  const WordTable& Words() const { return tables_.words; }
  /// Of the word in any case and any normal form, or kUnknown.
  int OwnId(std::string_view word) const;
  bool Knows(std::string_view word) const { return OwnId(word) != kUnknown; }
  /// That of <unk> for a word that it lacks, or kUnknown.
  int IdOf(std::string_view word) const;
  /// The natural logarithm. The context's latest word comes last.
  double LogProb(std::span<const int> context, int word) const;

 private:
  double Log10Prob(std::span<const int> context, int word) const;

  NgramTables tables_;
};

}  // namespace linnet
