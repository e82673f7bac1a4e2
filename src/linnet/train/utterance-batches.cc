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
      const int rows = (DrawLengths(utterance, random).frames - 1) / options_.stack_frames + 1;
      lengths_before.push_back(options_.map_from_hidden ? utterance.hidden.rows : rows);
    } else {
      lengths.push_back(Add(utterance, random, batch));
    }
  }
  remaining_.pop_back();
  batch.layout = SequenceLayout(lengths, {}, lengths_before);
  batch.frame_map = options_.map_from_hidden.value_or(options_.frame_map);
  return true;
}

UtteranceBatches::Lengths UtteranceBatches::DrawLengths(const Utterance& utterance,
                                                        Random& random) const {
  Lengths lengths{utterance.samples.cols, utterance.frames.rows};
  if (augmenter_ == nullptr) return lengths;
  const auto fewest_inputs = static_cast<int>(options_.frame_map.FramesFor(utterance.fewest_rows));
  const int fewest_frames = (fewest_inputs - 1) * options_.stack_frames + 1;
  if (sound_ != nullptr) {
    const int samples = sound_->DrawLength(lengths.samples, random);
    const int frames = sound_->FramesIn(samples);
    if (frames >= fewest_frames && frames <= options_.most_frames) lengths = {samples, frames};
  }
  lengths.frames = std::max(augmenter_->DrawLength(lengths.frames, random), fewest_frames);
  return lengths;
}

CuMatrix<float> UtteranceBatches::RowsOf(const Utterance& utterance, Lengths lengths,
                                         Random& random) const {
  if (options_.map_from_hidden) return store_.Matrix(utterance.hidden);
  CuMatrix<float> frames = sound_ != nullptr ? sound_->Frames(utterance, lengths.samples, random)
                                             : store_.Frames(utterance);
  if (augmenter_ != nullptr) frames = augmenter_->Apply(std::move(frames), lengths.frames, random);
  return StackFrames(std::move(frames), options_.stack_frames);
}

int UtteranceBatches::Add(const Utterance& utterance, Random random, Batch& batch) const {
  const Lengths lengths = DrawLengths(utterance, random);
  const CuMatrix<float> rows = RowsOf(utterance, lengths, random);
  batch.features.AppendRows(rows);
  batch.keys.push_back(utterance.key);
  const std::vector<int>& labels = batch.labels.emplace_back(store_.Labels(utterance));
  if (options_.targets != Targets::kTranscripts) {
    const auto outputs = static_cast<int>(
        options_.map_from_hidden.value_or(options_.frame_map).Rows(rows.NumRows()));
    AddTargets(labels, lengths.frames, outputs, batch);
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
    const int target = classes[std::clamp(index, 0, count - 1)];
    const float weight = options_.class_weights.empty() ? 1 : options_.class_weights[target];
    batch.targets.push_back({{target, 1}});
    batch.weights.push_back(options_.targets == Targets::kFrameClasses ? weight : weight / rows);
  }
}

}  // namespace linnet
