#pragma once

#include "linnet/app/train/experiment-folder.h"
#include "linnet/app/train/train-job.h"
#include "linnet/base/clock.h"
#include "linnet/base/progress-bar.h"
#include "linnet/report/report.h"
#include "linnet/train/sum-over-ranks.h"
#include "linnet/train/trainer.h"

namespace linnet {

inline constexpr std::string_view kCheckpointFile = "checkpoint";

/// The epochs of nnet-train. Every rank trains; the first also validates and writes.
class TrainingRun {
 public:
  /// All of these must outlive it.
  TrainingRun(const TrainJob& job, TrainingSetUp& data, const UtteranceStore& store,
              const ExperimentFolder& folder, Communicator& communicator,
              const RunIdentity& identity, SoundAugmenter* sound);

  /// From the start if the checkpoint is empty.
  void Run(Checkpoint checkpoint);

 private:
  TrainerOptions OptionsFor(bool training);
  void Review(Gradients& gradients, LossTotals& totals);
  void MeasureLayers(Gradients& gradients, double scale);
  void TrainEpoch(int epoch, ProgressBar& bar);
  /// Validates, writes the epoch's files, and returns its line for the log.
  std::string FinishEpoch(int epoch);
  /// Whether this epoch's validation is the best so far.
  bool NoteIfBest(int epoch);
  bool HasStalled() const;
  void AddToAverages(int epoch);
  void WarnIfNothingIsLearnt(const Inspector& inspector) const;
  void SaveEpoch(int epoch, const Inspector& inspector);
  void WriteFinalModel(ProgressBar& bar);
  void SaveCheckpoint();
  std::string Summary() const;

  const TrainJob& job_;
  TrainingSetUp& data_;
  const UtteranceStore& store_;
  const ExperimentFolder& folder_;
  Communicator& communicator_;
  SumOverRanks sum_over_ranks_;
  const RunIdentity& identity_;
  Rank rank_ = Rank::Current();
  Augmenter augmenter_;
  UtteranceBatches batches_;
  std::unique_ptr<Optimizer> optimizer_;
  std::unique_ptr<Loss> loss_;
  Trainer trainer_;
  Progress progress_;

  int saved_epoch_ = 0;
  int best_epoch_ = 0;
  std::pair<double, double> best_score_{HUGE_VAL, HUGE_VAL};
  double last_saved_ = WallSeconds();
  std::vector<EpochMetrics::Layer> layers_;
};

}  // namespace linnet
