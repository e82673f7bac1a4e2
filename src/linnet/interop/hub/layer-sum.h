#pragma once

#include "linnet/interop/nnet-builder.h"

namespace linnet {

/// Adds the components that sum the outputs of an encoder's layers, each with a learned weight, as
/// in SUPERB (Yang et al., 2021). The sum so far is a named value beside the encoder's own.
class LayerSum {
 public:
  /// The weights are the softmax of these, one for each term.
  explicit LayerSum(const Tensor& logits);

  /// Takes the builder's present output as the next term. After the last term the sum is the
  /// builder's output; after the others, that stays what it was.
  void AddTerm(NnetBuilder& builder);

 private:
  Tensor weights_;
  int64_t terms_ = 0;
};

}  // namespace linnet
