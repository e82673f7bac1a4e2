#pragma once

#include "linnet/model/decoder.h"
#include "linnet/nnet/run/nnet-pass.h"
#include "linnet/train/loss.h"

namespace linnet {

/// The cross-entropy of each token of a transcript, given those before it and the encoder's output
/// (teacher forcing). A sequence's labels are all its tokens, from the start token to the end
/// token.
class DecoderLoss final : public Loss {
 public:
  /// The decoder must outlive this. Without `trains_encoder`, the derivative at the encoder's
  /// output is not computed.
  DecoderLoss(const Decoder& decoder, bool trains_encoder);

  void SetSeed(uint64_t seed) override { training_.SetSeed(seed); }
  LossTotals Start(const Batch& batch, ConstMatrixView encoded, MatrixView diff) override;
  LossTotals Collect() override { return cross_entropy_.Collect(); }
  void Backward(Gradients& gradients, MatrixView diff) override;

  /// For each sequence of the latest batch, the likeliest token after each of its own.
  std::vector<std::vector<int>> BestTokens() const;
  const BytePieces& Tokens() const { return decoder_.tokens; }

 private:
  const Decoder& decoder_;
  bool trains_encoder_;
  NnetPass training_;
  NnetPass measuring_;
  CrossEntropyLoss cross_entropy_{CrossEntropyLoss::Input::kLogits};
  Batch tokens_;  // Each token is a row, and the next one its target.
  ConstMatrixView outputs_;
  MatrixBuffer logits_, logits_diff_, outputs_diff_;
};

}  // namespace linnet
