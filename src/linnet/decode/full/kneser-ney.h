#pragma once

#include "linnet/decode/full/sentences.h"
#include "linnet/decode/ngram-tables.h"

namespace linnet {

struct KneserNeyOptions {
  int order = 3;
  /// For each order from 1 on: n-grams that come at most so often are left out. The last holds for
  /// all higher orders. None may be less than the one before.
  std::vector<int> prune;

  /// Throws if they break those rules.
  void Check() const;
};

/// Interpolated modified Kneser-Ney smoothing (Chen and Goodman, 1998). The 1-grams are
/// interpolated with the uniform distribution, which gives <unk> its share. Orders that would have
/// no n-grams are left out. There must be a sentence.
NgramTables EstimateKneserNey(const Sentences& sentences, const KneserNeyOptions& options);

}  // namespace linnet
