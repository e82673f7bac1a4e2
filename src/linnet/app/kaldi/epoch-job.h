#pragma once

#include <string>

#include "linnet/app/model-trial.h"
#include "linnet/base/options.h"
#include "linnet/model/model.h"
#include "linnet/train/kaldi/example-reader.h"
#include "linnet/train/trainer.h"

namespace linnet {

/// What Kaldi's trainers share: one epoch of the one trainer, under Kaldi's update rules.
struct EpochJob {
  float learn_rate = 0.008F;
  SgdOptions sgd;
  bool binary = true;
  ExampleOptions examples;

  void Register(Options& options);

  /// Without `update` it only measures. `no_batch` explains an epoch too short for one batch.
  LossTotals Run(Nnet& nnet, ExampleReader& reader, BatchSource& batches, Loss& loss, bool update,
                 bool carry_state, uint64_t seed, std::string_view no_batch) const;
  /// For a TrialTraining.
  LossTotals RunTrial(Nnet& copy, BatchSource& batches, Loss& loss) const;

 private:
  TrainerOptions OptionsOfTrainer(bool carry_state, uint64_t seed) const;
};

/// Kaldi's scripts give every epoch the same seed. Mixed with the parameters, it differs each time.
uint64_t EpochSeed(Nnet& nnet, int seed);

/// Throws unless the file holds a network with components.
Model ReadModelToTrain(const std::string& file, const TrialTraining& training = {});

}  // namespace linnet
