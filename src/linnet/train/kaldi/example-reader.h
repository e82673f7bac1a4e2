#pragma once

#include <memory>
#include <string>

#include "linnet/io/tables/table-reader.h"
#include "linnet/nnet/run/nnet-pass.h"
#include "linnet/train/batch.h"
#include "linnet/train/kaldi/target-table.h"

namespace linnet {

/// An utterance with a target and a weight for each frame.
struct Example {
  std::string key;
  CuMatrix<float> features{Device::Cpu()};
  Posterior targets;
  std::vector<float> weights;

  int Length() const { return features.NumRows(); }
  /// Moves a run of frames to the end of a batch.
  void MoveFrames(int first, int count, Batch& batch);
};

/// Counts the utterances that a trainer uses and skips, for Kaldi's closing line.
class UtteranceCounts {
 public:
  enum class Skip : uint8_t { kNoTargets, kOther };

  /// `advice` says how such a loss can be avoided, in case many follow.
  void CountSkipped(Skip kind, std::string_view key, std::string_view reason,
                    std::string_view advice);
  void CountUsed() { ++used_; }

  int64_t Skipped() const { return no_targets_ + other_; }
  /// "Done 7 files, 0 with no tgt_mats, 0 with other errors."
  std::string Summary() const;
  /// Warns if over a tenth was skipped. Throws if nothing was used.
  void Review(std::string_view features) const;

 private:
  int64_t used_ = 0;
  int64_t no_targets_ = 0;
  int64_t other_ = 0;
  std::map<std::string, int64_t, std::less<>> advice_counts_;
};

struct ExampleOptions {
  std::string feature_transform;
  std::string transition_model;
  std::string frame_weights;
  std::string utt_weights;
  int length_tolerance = 5;
  int max_frames = std::numeric_limits<int>::max();
};

/// Reads features in order, and looks up their targets and weights, as Kaldi's trainers do.
class ExampleReader {
 public:
  /// With no `targets` table, every frame has an empty target.
  ExampleReader(const std::string& features, const std::string& targets,
                const ExampleOptions& options, const Nnet& nnet);

  /// The next usable utterance, before the transform. False at the end.
  bool Next(Example& example);
  /// Apart from Next, so that a large buffer can hold features before they are spliced.
  void Transform(Example& example);

  /// Transforms and counts the example, moves all of it to the batch, and returns its length.
  int AddWhole(Example& example, Batch& batch);
  /// Starts the features again.
  void Reopen();

  const std::string& FeaturesName() const { return features_name_; }
  UtteranceCounts& Counts() { return counts_; }

 private:
  bool Load(Example& example);
  bool LoadWeights(Example& example);
  bool CutToShortest(Example& example);
  void CheckTargets(Example& example) const;

  ExampleOptions options_;
  Nnet transform_;
  NnetPass transform_pass_;
  int input_dim_;
  int output_dim_;
  std::string features_name_;
  std::unique_ptr<TableReader<CuMatrix<float>>> features_;

  std::unique_ptr<TargetTable> targets_;
  std::unique_ptr<TableLookup<std::vector<float>>> frame_weights_;
  std::unique_ptr<TableLookup<float>> utt_weights_;
  UtteranceCounts counts_;
};

}  // namespace linnet
