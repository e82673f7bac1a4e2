// Before a program gives a user's model to a GPU, it tries that model there against the CPU.
#pragma once

#include "linnet/model/model.h"

namespace linnet {

enum class ModelUse : uint8_t { kInference, kTraining };

/// Whether a GPU that fails every trial gives way to the CPU. Otherwise that is an error.
void SetGpuIsOptional(bool is_optional);

/// Moves a model from the CPU to the default device. If that is a GPU that gets the model wrong,
/// the default is first stepped down. So call it before anything else goes there.
void MoveToTriedDevice(Model& model, ModelUse use);

/// Model::Read and Model::ReadForInference, with that trial.
Model ReadTriedModel(std::string_view name, ModelUse use);
Model ReadTriedModelForInference(std::string_view name);

/// For a model that is being trained. Throws if it is on a GPU that gets it wrong by now.
void RequireGpuStillRight(const Model& model);

}  // namespace linnet
