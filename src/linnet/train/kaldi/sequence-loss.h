#pragma once

#include <vector>

#include "linnet/hmm/lattice.h"
#include "linnet/hmm/transition-model.h"
#include "linnet/train/loss.h"

namespace linnet {

struct SequenceLossOptions {
  enum class Criterion : uint8_t { kMmi, kMpe, kSmbr };

  Criterion criterion = Criterion::kMmi;
  float acoustic_scale = 1;
  float lm_scale = 1;
  float old_acoustic_scale = 0;
  /// MMI: no derivative in frames whose aligned pdf the lattice lacks.
  bool drop_frames = true;
  // MPE and sMBR.
  std::vector<int> silence_phones;
  bool one_silence_class = false;
};

/// Minus the MMI objective or the expected frame accuracy of one utterance, against its lattice
/// and alignment. As in Kaldi, the derivative is not multiplied by the acoustic scale.
class SequenceLoss final : public Loss {
 public:
  /// `offsets` are added to the network's outputs, and may be empty.
  SequenceLoss(const TransitionModel& transitions, SequenceLossOptions options,
               std::vector<float> offsets)
      : transitions_(transitions), options_(std::move(options)), offsets_(std::move(offsets)) {}

  /// `errors` counts the dropped frames.
  LossTotals Start(const Batch& batch, ConstMatrixView output, MatrixView diff) override;

 private:
  /// The distinct (frame, pdf) pairs that an utterance uses, and the network's outputs there.
  struct Cells {
    std::vector<Entries::Position> positions;
    std::vector<int> of_arc;    // -1 for an arc without a frame.
    std::vector<int> of_frame;  // Along the alignment.
    std::vector<double> outputs;
    std::vector<double> diffs;
  };

  Cells ReadCells(const Batch& batch, ConstMatrixView output);
  LossTotals Mmi(const Lattice& lattice, const std::vector<double>& scores, Cells& cells) const;
  LossTotals ExpectedAccuracy(const Batch& batch, const std::vector<double>& scores,
                              Cells& cells) const;
  bool IsCorrect(int transition_id, int aligned_id) const;

  const TransitionModel& transitions_;
  SequenceLossOptions options_;
  std::vector<float> offsets_;
  Entries entries_;
  MatrixBuffer values_;
};

}  // namespace linnet
