#pragma once

#include <set>

#include "linnet/data/utterance-store.h"
#include "linnet/model/symbols.h"
#include "linnet/train/decoder-loss.h"
#include "linnet/train/loss.h"

namespace linnet {

/// A loss that also notes what the network makes of each utterance, for the report.
class Inspector final : public Loss {
 public:
  struct Verdict {
    std::string key;
    double
        badness;  // The share of symbols or frames that are wrong, or 1 - the label's probability.
    std::string wanted;
    std::string heard;
  };

  /// One utterance, for a picture.
  struct Example {
    Verdict verdict;
    CuMatrix<float> frames{Device::Cpu()};  // Before stacking.
    CuMatrix<float> posteriors{Device::Cpu()};
  };

  /// For a decoder, which hears each token after the right ones. It gives no example.
  Inspector(DecoderLoss& loss, const Symbols& symbols)
      : Inspector(loss, symbols, Targets::kTranscripts, 1) {
    decoder_loss_ = &loss;
  }
  /// The loss and the symbols must outlive this.
  Inspector(Loss& loss, const Symbols& symbols, Targets targets, int stack_frames)
      : loss_(loss), symbols_(symbols), targets_(targets), stack_frames_(stack_frames) {}

  LossTotals Start(const Batch& batch, ConstMatrixView output, MatrixView diff) override;
  std::string NameOf(int id) const;

  std::vector<Verdict> worst;  // Worst first.
  Example example;
  std::set<int> classes_wanted;
  std::set<int> classes_heard;  // The blank too.

 private:
  Verdict Judge(const Batch& batch, int index, ConstMatrixView logits);
  void Note(const Verdict& verdict);
  void JudgeTokens(const Batch& batch);

  Loss& loss_;
  const DecoderLoss* decoder_loss_ = nullptr;
  const Symbols& symbols_;
  Targets targets_;
  int stack_frames_;
};

}  // namespace linnet
