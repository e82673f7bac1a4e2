#pragma once

#include <vector>

#include "linnet/data/utterance-store.h"
#include "linnet/train/augment.h"
#include "linnet/train/batch.h"
#include "linnet/train/sound-augment.h"

namespace linnet {

struct UtteranceBatchOptions {
  int batch_size = 8;
  int stack_frames = 1;
  Targets targets = Targets::kTranscripts;
  /// Each batch is cut into `shares`, of which this process takes one. It may be empty.
  int share = 0;
  int shares = 1;
  FrameMap frame_map;  // The network's, from stacked frames to its output.
  /// Where utterances come as their `hidden` rows: the same from those.
  std::optional<FrameMap> map_from_hidden;
  std::vector<float> class_weights;  // Empty if they are all 1.
  int64_t most_frames = INT32_MAX;   // That augmentation may make.
};

/// Whole utterances, batched with others of about their length so that the time loop stays full.
/// A batch depends only on the epoch's seed and its place in it.
class UtteranceBatches final : public BatchSource {
 public:
  /// With an augmenter, each epoch also has its own order and its own neighbours.
  UtteranceBatches(const UtteranceStore& store, const std::vector<Utterance>& utterances,
                   const UtteranceBatchOptions& options, const Augmenter* augmenter,
                   SoundAugmenter* sound = nullptr)
      : store_(store),
        utterances_(utterances),
        options_(options),
        augmenter_(augmenter),
        sound_(sound) {}

  int NumBatches() const;
  /// Leaves out the first `done` batches.
  void StartEpoch(uint64_t seed, int64_t done = 0);
  bool Next(Batch& batch) override;

 private:
  struct Lengths {
    int samples;
    int frames;  // Before stacking.
  };

  /// It takes the first of the utterance's random numbers.
  Lengths DrawLengths(const Utterance& utterance, Random& random) const;
  CuMatrix<float> RowsOf(const Utterance& utterance, Lengths lengths, Random& random) const;
  void AddTargets(const std::vector<int>& classes, int frames, int rows, Batch& batch) const;
  /// Returns the number of rows added.
  int Add(const Utterance& utterance, Random random, Batch& batch) const;

  const UtteranceStore& store_;
  const std::vector<Utterance>& utterances_;
  UtteranceBatchOptions options_;
  const Augmenter* augmenter_;
  SoundAugmenter* sound_;
  uint64_t seed_ = 0;
  std::vector<std::vector<int>> remaining_;
};

}  // namespace linnet
