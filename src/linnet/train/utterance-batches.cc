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
  int64_t rows_before = 0;
  for (size_t member = 0; member < first_of(options_.share + 1); ++member) {
    const Utterance& utterance = utterances_[members[member]];
    Random random(RandomBits(seed_, members[member]));
    if (member < first_of(options_.share)) {
      rows_before += (FramesOf(utterance, random) - 1) / options_.stack_frames + 1;
    } else {
      lengths.push_back(Add(utterance, random, batch));
    }
  }
  remaining_.pop_back();
  batch.layout = SequenceLayout(lengths);
  batch.layout.rows_before = rows_before;
  return true;
}

int UtteranceBatches::FramesOf(const Utterance& utterance, Random& random) const {
  if (augmenter_ == nullptr) return utterance.frames.rows;
  return std::max(augmenter_->DrawLength(utterance.frames.rows, random),
                  (utterance.fewest_rows - 1) * options_.stack_frames + 1);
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
  const auto label_count = static_cast<int>(labels.size());
  for (int row = 0; row < rows.NumRows() && options_.targets != Targets::kTranscripts; ++row) {
    const int middle = row * stack + stack / 2;
    const auto label =
        static_cast<int>(std::lround(SourcePosition(middle, frame_count, label_count)));
    batch.targets.push_back({{labels[std::clamp(label, 0, label_count - 1)], 1}});
    batch.weights.push_back(options_.targets == Targets::kFrameClasses ? 1 : 1.0F / rows.NumRows());
  }
  return rows.NumRows();
}

}  // namespace linnet
