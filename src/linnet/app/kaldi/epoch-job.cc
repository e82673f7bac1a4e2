#include "linnet/app/kaldi/epoch-job.h"

#include <bit>

#include "linnet/base/clock.h"
#include "linnet/base/log.h"
#include "linnet/matrix/ops/basic.h"

namespace linnet {

void EpochJob::Register(Options& options) {
  options.Add("learn-rate", &learn_rate, "Learning rate, for the summed loss of a batch",
              Options::kNotNegative);
  options.Add("momentum", &sgd.momentum, "Momentum", Options::kFraction);
  options.Add("l2-penalty", &sgd.l2_penalty,
              "Weight decay of affine and linear layers, for each frame");
  options.Add("l1-penalty", &sgd.l1_penalty, "Pull of those weights towards zero, for each frame");
  options.Add("binary", &binary, "Write the model in binary");
  options.Add("feature-transform", &examples.feature_transform,
              "A network to run before the model; it is not trained");
}

TrainerOptions EpochJob::OptionsOfTrainer(bool carry_state, uint64_t seed) const {
  return {.schedule = {learn_rate},
          .seed = seed,
          .average = false,
          .carry_state = carry_state,
          .kaldi_habits = true};
}

LossTotals EpochJob::RunTrial(Nnet& copy, BatchSource& batches, Loss& loss) const {
  Sgd optimizer(copy.Parameters(), sgd);
  return Trainer(copy, &optimizer, ForTrial(OptionsOfTrainer(/*carry_state=*/false, /*seed=*/0)))
      .RunEpoch(batches, loss);
}

LossTotals EpochJob::Run(Nnet& nnet, ExampleReader& reader, BatchSource& batches, Loss& loss,
                         bool update, bool carry_state, uint64_t seed,
                         std::string_view no_batch) const {
  const char* const mode = update ? "TRAINING" : "CROSS-VALIDATION";
  LINNET_LOG("{} STARTED", mode);
  const double start = WallSeconds();
  const auto optimizer = update ? std::make_unique<Sgd>(nnet.Parameters(), sgd) : nullptr;
  Trainer trainer(nnet, optimizer.get(), OptionsOfTrainer(carry_state, seed));
  const LossTotals totals = trainer.RunEpoch(batches, loss);
  reader.Counts().Review(reader.FeaturesName());
  Require(trainer.Steps() > 0, "{} holds too little for one batch: {}", reader.FeaturesName(),
          no_batch);
  for (const ParameterSlot& slot : nnet.Parameters()) {
    Require(AllFinite(slot.parameter->Value()),
            "the last batch left NaN or Inf in the parameter {}. Training has diverged; try a "
            "lower --learn-rate.",
            slot.name);
  }
  const double seconds = WallSeconds() - start;
  LINNET_LOG("{} [{}, {:.3g} min, processing {:.0f} frames per sec]", reader.Counts().Summary(),
             mode, seconds / 60, static_cast<double>(trainer.Rows()) / seconds);
  return totals;
}

uint64_t EpochSeed(Nnet& nnet, int seed) {
  uint64_t hash = seed;
  for (const ParameterSlot& slot : nnet.Parameters()) {
    uint64_t sum = 0;
    for (uint64_t index = 0; const float value : ToVector<float>(slot.parameter->Value()))
      sum += RandomBits(std::bit_cast<uint32_t>(value), index++);
    hash = RandomBits(hash, sum);
  }
  return hash;
}

Model ReadModelToTrain(const std::string& file, const TrialTraining& training) {
  Model model = ReadTriedModel(file, ModelUse::kTraining, training);
  Require(!model.nnet.Empty(), "{}: the network has no components", file);
  return model;
}

}  // namespace linnet
