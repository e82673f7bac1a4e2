#pragma once

#include <vector>

#include "linnet/train/augment.h"
#include "linnet/train/batch.h"

namespace linnet {

struct Utterance {
  std::string key;
  CuMatrix<float> frames{Device::Cpu()};  // Before stacking.
  /// A transcript's symbols, or classes spread evenly over the frames.
  std::vector<int> labels;
};

struct UtteranceBatchOptions {
  int batch_size = 8;
  int stack_frames = 1;
  bool frame_labels = false;
};

/// Whole utterances, batched with others of about their length so that the time loop stays full.
class UtteranceBatches final : public BatchSource {
 public:
  /// With an augmenter, each epoch also has its own order and its own neighbours.
  UtteranceBatches(const std::vector<Utterance>& utterances, const UtteranceBatchOptions& options,
                   const Augmenter* augmenter);

  int NumBatches() const;
  void StartEpoch(uint64_t seed);
  bool Next(Batch& batch) override;

 private:
  /// Returns the number of rows added.
  int Add(const Utterance& utterance, Batch& batch);

  const std::vector<Utterance>& utterances_;
  UtteranceBatchOptions options_;
  const Augmenter* augmenter_;
  Random random_{0};
  std::vector<std::vector<int>> remaining_;
};

}  // namespace linnet
