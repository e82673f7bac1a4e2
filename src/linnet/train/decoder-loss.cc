#include "linnet/train/decoder-loss.h"

#include "linnet/decode/greedy.h"
#include "linnet/matrix/ops/basic.h"

namespace linnet {

DecoderLoss::DecoderLoss(const Decoder& decoder, bool trains_encoder)
    : decoder_(decoder),
      trains_encoder_(trains_encoder),
      training_(decoder.nnet, {.training = true, .keep_for_backward = true}),
      measuring_(decoder.nnet) {}

LossTotals DecoderLoss::Start(const Batch& batch, ConstMatrixView encoded, MatrixView diff) {
  tokens_.Clear();
  std::vector<float> inputs;
  std::vector<int> lengths;
  for (const std::vector<int>& labels : batch.labels) {
    inputs.insert(inputs.end(), labels.begin(), labels.end() - 1);
    for (const int target : std::span(labels).subspan(1)) tokens_.targets.push_back({{target, 1}});
    lengths.push_back(static_cast<int>(labels.size()) - 1);
  }
  const auto rows = static_cast<int>(inputs.size());
  tokens_.features.Assign(ViewOf(inputs).Reshaped(rows, 1));
  tokens_.layout = SequenceLayout(lengths);
  tokens_.weights.assign(rows, 1);

  const bool trains = !diff.Empty();
  NnetPass& pass = trains ? training_ : measuring_;
  pass.SetEncoderOutput(encoded, batch.OutputLayout());
  outputs_ = pass.Forward(tokens_.features, tokens_.layout);
  // The embeddings change between validations too, so they are not worth packing.
  decoder_.Embedding().Forward(outputs_, {}, /*training=*/true,
                               logits_.Resize(rows, decoder_.tokens.Size(), outputs_));
  return cross_entropy_.Start(tokens_, logits_, trains ? logits_diff_.ResizeLike(logits_) : diff);
}

void DecoderLoss::Backward(Gradients& gradients, MatrixView diff) {
  Loss::Backward(gradients, logits_diff_);
  const Parameter& embedding = decoder_.Embedding();
  embedding.Backward(logits_diff_, outputs_diff_.ResizeLike(outputs_));
  if (const auto gradient = gradients.Of(embedding))
    MatrixProduct(1, logits_diff_, Transpose::kYes, outputs_, Transpose::kNo, 1, *gradient);
  training_.Backward(outputs_diff_, gradients, {}, trains_encoder_ ? diff : MatrixView());
}

std::vector<std::vector<int>> DecoderLoss::BestTokens() const {
  const std::vector<int> best = BestClasses(logits_);
  std::vector<std::vector<int>> sequences;
  for (const auto [first_row, length, stream] : tokens_.layout.Sequences())
    sequences.emplace_back(best.begin() + first_row, best.begin() + first_row + length);
  return sequences;
}

}  // namespace linnet
