#include "linnet/train/kaldi/batches.h"

#include <algorithm>

namespace linnet {
namespace {

// 3 GB of features, as in Kaldi.
constexpr int64_t kMostBufferedValues = (int64_t{3} << 30) / sizeof(float);

}  // namespace

void RegisterShuffling(Options& options, ShuffleOptions& shuffle, int& seed) {
  options.Add("minibatch-size", &shuffle.minibatch_size, "Frames in a batch", Options::kAtLeastOne);
  options.Add("randomizer-size", &shuffle.randomizer_size, "Frames that are shuffled together",
              Options::kNotNegative);
  options.Add("randomizer-seed", &seed,
              "Seed of the shuffles and masks; the input model is mixed into it");
}

void ShuffledFrames::Refill() {
  frames_.erase(frames_.begin(), frames_.begin() + std::exchange(next_, 0));
  while (std::ssize(frames_) <= options_.randomizer_size ||
         std::ssize(frames_) < options_.minibatch_size) {
    const auto example = std::make_shared<Example>();
    if (!reader_.Next(*example)) break;
    reader_.Transform(*example);
    for (int index = 0; index < example->Length(); ++index) {
      if (example->weights[index] > 0) frames_.push_back({example, index});
    }
    if (example.use_count() > 1) reader_.Counts().CountUsed();
  }
  if (options_.randomize) random_.Shuffle(frames_);
}

bool ShuffledFrames::Next(Batch& batch) {
  const int size = options_.minibatch_size;
  if (std::ssize(frames_) - next_ < size) Refill();
  if (std::ssize(frames_) - next_ < size) return false;
  for (const auto& [example, index] : std::span(frames_).subspan(next_, size))
    example->MoveFrames(index, 1, batch);
  next_ += size;
  batch.keys.push_back(frames_[next_ - 1].example->key);
  batch.layout = SequenceLayout::Single(size);
  return true;
}

bool SingleUtterances::Next(Batch& batch) {
  Example example;
  if (!reader_.Next(example)) return false;
  batch.layout = SequenceLayout::Single(reader_.AddWhole(example, batch));
  return true;
}

bool ChunkedStreams::Next(Batch& batch) {
  std::vector<int> lengths;
  std::vector<SequenceLayout::Reset> resets;
  for (int index = 0; index < num_streams_; ++index) {
    if (index == std::ssize(streams_)) streams_.emplace_back();
    auto& [example, done] = streams_[index];
    if (done == example.Length()) {
      if (!reader_.Next(example)) return false;
      reader_.Transform(example);
      reader_.Counts().CountUsed();
      resets.push_back({index, 0});
      done = 0;
    }
    lengths.push_back(std::min(chunk_frames_, example.Length() - done));
    example.MoveFrames(done, lengths.back(), batch);
    done += lengths.back();
    batch.keys.push_back(example.key);
  }
  batch.layout = SequenceLayout(lengths, resets);
  batch.padded_rows = int64_t{num_streams_} * chunk_frames_;
  return true;
}

void SimilarLengths::Refill() {
  for (Example example; buffered_values_ < kMostBufferedValues && reader_.Next(example);
       example = {}) {
    buffered_frames_ += example.Length();
    buffered_values_ += example.features.View().Size();
    by_length_[example.Length()].push_back(std::move(example));
  }
}

int SimilarLengths::DrawLength() {
  auto frame = static_cast<int64_t>(random_.Bits() % buffered_frames_);
  auto bin = by_length_.begin();
  while ((frame -= bin->first * std::ssize(bin->second)) >= 0) ++bin;
  return bin->first;
}

Example SimilarLengths::TakeNear(int length) {
  const auto bin = by_length_.lower_bound(std::min(length, by_length_.rbegin()->first));
  Example example = std::move(bin->second.front());
  bin->second.pop_front();
  if (bin->second.empty()) by_length_.erase(bin);
  buffered_frames_ -= example.Length();
  buffered_values_ -= example.features.View().Size();
  return example;
}

bool SimilarLengths::Next(Batch& batch) {
  Refill();
  if (by_length_.empty()) return false;
  const int wanted = DrawLength();
  std::vector<int> lengths;
  int64_t longest = 0;
  do {
    Example example = TakeNear(wanted);
    lengths.push_back(reader_.AddWhole(example, batch));
    longest = std::max<int64_t>(longest, lengths.back());
  } while (!by_length_.empty() && std::ssize(lengths) < num_streams_ &&
           longest * (std::ssize(lengths) + 1) <= max_frames_);
  batch.layout = SequenceLayout(lengths);
  batch.padded_rows = longest * std::ssize(lengths);
  return true;
}

}  // namespace linnet
