// What nnet-train works out from its options before the first step.
#pragma once

#include "linnet/app/train/train-job.h"

namespace linnet {

Augmenter MakeAugmenter(const AugmentOptions& options, const TrainingSetUp& set_up);
std::unique_ptr<Optimizer> MakeOptimizer(const TrainJob& job, Model& model);
/// Of two classes, where the network has one logit.
std::unique_ptr<Loss> MakeLoss(std::string_view freeze, const Task& task, const Model& model);
/// On a GPU, after a trial with that optimiser and that loss.
void MoveToDeviceForTraining(const TrainJob& job, TrainingSetUp& data);
/// For --class-weights. Empty without it.
std::vector<float> ClassWeights(std::string_view option, const TrainingSetUp& data,
                                const UtteranceStore& store);

/// Takes each utterance through the components that --freeze names at the network's start, once.
void CacheFrozenStart(std::string_view freeze, TrainingSetUp& data, UtteranceStore& store);
/// From the rows that are cached to the network's output; nothing if none are.
std::optional<FrameMap> MapFromHidden(const TrainingSetUp& data);

/// Throws, naming the utterance, if CTC's table for one would not fit in memory.
void RequireRoomForCtc(const TrainingSetUp& data);

}  // namespace linnet
