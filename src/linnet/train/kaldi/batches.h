// The ways in which Kaldi's trainers form batches.
#pragma once

#include <deque>
#include <map>

#include "linnet/base/options.h"
#include "linnet/base/random.h"
#include "linnet/train/kaldi/example-reader.h"

namespace linnet {

struct ShuffleOptions {
  int minibatch_size = 256;
  int randomizer_size = 32768;
  bool randomize = true;
};

void RegisterShuffling(Options& options, ShuffleOptions& shuffle, int& seed);

/// Frames of many utterances, mixed in a buffer. A minibatch is one sequence, and the last partial
/// one is dropped.
class ShuffledFrames final : public BatchSource {
 public:
  ShuffledFrames(ExampleReader& reader, const ShuffleOptions& options, uint64_t seed)
      : reader_(reader), options_(options), random_(seed) {}

  bool Next(Batch& batch) override;

 private:
  struct Frame {
    std::shared_ptr<Example> example;
    int index;
  };

  void Refill();

  ExampleReader& reader_;
  ShuffleOptions options_;
  Random random_;
  std::vector<Frame> frames_;
  int64_t next_ = 0;
};

/// One utterance a batch, in order.
class SingleUtterances final : public BatchSource {
 public:
  explicit SingleUtterances(ExampleReader& reader) : reader_(reader) {}

  bool Next(Batch& batch) override;

 private:
  ExampleReader& reader_;
};

/// Utterances side by side, a few frames of each at a time, for training with carried state. The
/// epoch ends when one stream cannot be refilled.
class ChunkedStreams final : public BatchSource {
 public:
  ChunkedStreams(ExampleReader& reader, int streams, int chunk_frames)
      : reader_(reader), num_streams_(streams), chunk_frames_(chunk_frames) {}

  bool Next(Batch& batch) override;

 private:
  struct Stream {
    Example example;
    int done = 0;
  };

  ExampleReader& reader_;
  int num_streams_;
  int chunk_frames_;
  std::vector<Stream> streams_;
};

/// Whole utterances of about one length, drawn from a large buffer.
class SimilarLengths final : public BatchSource {
 public:
  SimilarLengths(ExampleReader& reader, int streams, int max_frames, uint64_t seed)
      : reader_(reader), num_streams_(streams), max_frames_(max_frames), random_(seed) {}

  bool Next(Batch& batch) override;

 private:
  void Refill();
  int DrawLength();
  Example TakeNear(int length);

  ExampleReader& reader_;
  int num_streams_;
  int max_frames_;
  Random random_;
  std::map<int, std::deque<Example>> by_length_;
  int64_t buffered_frames_ = 0;
  int64_t buffered_values_ = 0;
};

}  // namespace linnet
