// Before a program gives a user's model to a GPU, it tries that model there against the CPU.
#pragma once

#include <functional>

#include "linnet/model/model.h"
#include "linnet/train/trainer.h"

namespace linnet {

enum class ModelUse : uint8_t { kInference, kTraining };

/// Trains a copy of the model on the batches, with the job's own loss and optimiser.
using TrialTraining = std::function<LossTotals(Model& copy, BatchSource& batches)>;
/// The job's options, with steps so gentle that two devices stay close through them.
TrainerOptions ForTrial(TrainerOptions options);

/// Whether a GPU that fails every trial gives way to the CPU. Otherwise that is an error.
void SetGpuIsOptional(bool is_optional);

/// Moves a model from the CPU to the default device. If that is a GPU that gets the model wrong,
/// the default is first stepped down. So call it before anything else goes there.
void MoveToTriedDevice(Model& model, ModelUse use, const TrialTraining& training = {});

/// Model::Read and Model::ReadForInference, with that trial.
Model ReadTriedModel(std::string_view name, ModelUse use, const TrialTraining& training = {});
Model ReadTriedModelForInference(std::string_view name);

/// For a model that is being trained. Throws if it is on a GPU that gets it wrong by now.
void RequireGpuStillRight(const Model& model);

}  // namespace linnet
