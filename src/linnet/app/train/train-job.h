#pragma once

#include <string>

#include "linnet/app/train/training-set-up.h"

namespace linnet {

/// nnet-train: a whole training run, from a prototype and a data folder to final.nnet.
struct TrainJob {
  SetUpOptions set_up;
  AugmentOptions augment;
  SoundAugmentOptions sound;
  std::string class_weights;
  int patience = 0;
  int average = 1;
  int epochs = 20;
  int batch_size = 8;
  std::string optimizer = "adamw";
  float learn_rate = 0.003F;
  float warmup = 0.1F;
  float final_learn_rate_share = 0.01F;
  float momentum = 0.9F;
  float weight_decay = 0.01F;
  float max_grad_norm = 1;
  std::string freeze;
  // These three do not change the result.
  bool binary = true;
  bool restart = false;
  float checkpoint_seconds = 300;

  void Register(Options& options);
  /// `options` are those that this was registered with.
  void Run(const Options& options, const std::string& model_file, const std::string& data_folder,
           const std::string& exp_folder) const;
};

}  // namespace linnet
