#include "linnet/train/utterance-batches.h"

#include <algorithm>
#include <cmath>

#include "linnet/feat/frontend.h"
#include "linnet/matrix/sequence-ops.h"

namespace linnet {
namespace {

// Lengths are blurred by this share before sorting, so that batches differ between epochs.
constexpr double kLengthBlur = 0.15;

}  // namespace

UtteranceBatches::UtteranceBatches(const std::vector<Utterance>& utterances,
                                   const UtteranceBatchOptions& options, const Augmenter* augmenter)
    : utterances_(utterances), options_(options), augmenter_(augmenter) {}

int UtteranceBatches::NumBatches() const {
  return static_cast<int>((std::ssize(utterances_) + options_.batch_size - 1) /
                          options_.batch_size);
}

void UtteranceBatches::StartEpoch(uint64_t seed) {
  random_ = Random(seed);
  const double blur = augmenter_ != nullptr ? kLengthBlur : 0;
  std::vector<std::pair<double, int>> by_length;
  by_length.reserve(utterances_.size());
  for (int index = 0; index < std::ssize(utterances_); ++index) {
    by_length.emplace_back(
        utterances_[index].frames.NumRows() * (1 + blur * random_.Uniform(-1, 1)), index);
  }
  std::ranges::sort(by_length);
  remaining_.assign(NumBatches(), {});
  for (size_t rank = 0; rank < by_length.size(); ++rank) {
    remaining_[rank / options_.batch_size].push_back(by_length[rank].second);
  }
  if (augmenter_ != nullptr) random_.Shuffle(remaining_);
}

bool UtteranceBatches::Next(Batch& batch) {
  if (remaining_.empty()) return false;
  std::vector<int> lengths;
  for (const int index : remaining_.back()) lengths.push_back(Add(utterances_[index], batch));
  remaining_.pop_back();
  batch.layout = SequenceLayout(lengths);
  return true;
}

int UtteranceBatches::Add(const Utterance& utterance, Batch& batch) {
  const int stack = options_.stack_frames;
  const int fewest_frames =
      options_.frame_labels ? 1 : (Ctc::FramesNeeded(utterance.labels) - 1) * stack + 1;
  CuMatrix<float> frames = augmenter_ != nullptr
                               ? augmenter_->Apply(utterance.frames, fewest_frames, random_)
                               : utterance.frames;
  const int frame_count = frames.NumRows();
  const CuMatrix<float> rows = StackFrames(std::move(frames), stack);
  batch.features.AppendRows(rows);
  batch.keys.push_back(utterance.key);
  if (!options_.frame_labels) {
    batch.labels.push_back(utterance.labels);
    return rows.NumRows();
  }
  const auto label_count = static_cast<int>(utterance.labels.size());
  for (int row = 0; row < rows.NumRows(); ++row) {
    const int middle = row * stack + stack / 2;
    const auto label =
        static_cast<int>(std::lround(SourcePosition(middle, frame_count, label_count)));
    batch.targets.push_back({{utterance.labels[std::clamp(label, 0, label_count - 1)], 1}});
    batch.weights.push_back(1);
  }
  return rows.NumRows();
}

}  // namespace linnet
