#include "linnet/train/utterance-batches.h"

#include <algorithm>
#include <cmath>

#include "linnet/feat/frontend.h"

namespace linnet {
namespace {

// Lengths are blurred by this share before sorting, so that batches differ between epochs.
constexpr double kLengthBlur = 0.15;

}  // namespace

int UtteranceBatches::NumBatches() const {
  return static_cast<int>((std::ssize(utterances_) + options_.batch_size - 1) /
                          options_.batch_size);
}

void UtteranceBatches::StartEpoch(uint64_t seed, int64_t done) {
  Random random(seed);
  seed_ = random.Bits();
  const double blur = augmenter_ != nullptr ? kLengthBlur : 0;
  std::vector<std::pair<double, int>> by_length;
  by_length.reserve(utterances_.size());
  for (int index = 0; index < std::ssize(utterances_); ++index) {
    by_length.emplace_back(utterances_[index].frames.rows * (1 + blur * random.Uniform(-1, 1)),
                           index);
  }
  std::ranges::sort(by_length);
  remaining_.assign(NumBatches(), {});
  for (size_t rank = 0; rank < by_length.size(); ++rank) {
    remaining_[rank / options_.batch_size].push_back(by_length[rank].second);
  }
  if (augmenter_ != nullptr) random.Shuffle(remaining_);
  remaining_.resize(remaining_.size() - done);
}

bool UtteranceBatches::Next(Batch& batch) {
  if (remaining_.empty()) return false;
  const std::vector<int>& members = remaining_.back();
  const auto first_of = [&](int share) { return members.size() * share / options_.shares; };
  std::vector<int> lengths;
  std::vector<int> lengths_before;
  for (size_t member = 0; member < first_of(options_.share + 1); ++member) {
    const Utterance& utterance = utterances_[members[member]];
    Random random(RandomBits(seed_, members[member]));
    if (member < first_of(options_.share)) {
      lengths_before.push_back((FramesOf(utterance, random) - 1) / options_.stack_frames + 1);
    } else {
      lengths.push_back(Add(utterance, random, batch));
    }
  }
  remaining_.pop_back();
  batch.layout = SequenceLayout(lengths, {}, lengths_before);
  batch.frame_map = options_.frame_map;
  return true;
}

int UtteranceBatches::FramesOf(const Utterance& utterance, Random& random) const {
  if (augmenter_ == nullptr) return utterance.frames.rows;
  const auto fewest_inputs = static_cast<int>(options_.frame_map.FramesFor(utterance.fewest_rows));
  return std::max(augmenter_->DrawLength(utterance.frames.rows, random),
                  (fewest_inputs - 1) * options_.stack_frames + 1);
}

int UtteranceBatches::Add(const Utterance& utterance, Random random, Batch& batch) const {
  const int stack = options_.stack_frames;
  const int frame_count = FramesOf(utterance, random);
  CuMatrix<float> frames = store_.Frames(utterance);
  if (augmenter_ != nullptr) frames = augmenter_->Apply(frames, frame_count, random);
  const CuMatrix<float> rows = StackFrames(std::move(frames), stack);
  batch.features.AppendRows(rows);
  batch.keys.push_back(utterance.key);
  const std::vector<int>& labels = batch.labels.emplace_back(store_.Labels(utterance));
  if (options_.targets != Targets::kTranscripts) {
    const auto outputs = static_cast<int>(options_.frame_map.Rows(rows.NumRows()));
    AddTargets(labels, frame_count, outputs, batch);
  }
  return rows.NumRows();
}

/// Each output row takes the class at the middle of the frames that it stands for.
void UtteranceBatches::AddTargets(const std::vector<int>& classes, int frames, int rows,
                                  Batch& batch) const {
  const auto count = static_cast<int>(classes.size());
  const int64_t stride = options_.frame_map.stride * options_.stack_frames;
  const int64_t first_middle = options_.frame_map.Lead() * options_.stack_frames + stride / 2;
  for (int row = 0; row < rows; ++row) {
    const auto middle = static_cast<double>(first_middle + row * stride);
    const auto index = static_cast<int>(std::lround(SourcePosition(middle, frames, count)));
    batch.targets.push_back({{classes[std::clamp(index, 0, count - 1)], 1}});
    batch.weights.push_back(options_.targets == Targets::kFrameClasses ? 1 : 1.0F / rows);
  }
}

}  // namespace linnet
