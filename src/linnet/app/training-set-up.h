#pragma once

#include <string>
#include <vector>

#include "linnet/base/options.h"
#include "linnet/nnet/model.h"
#include "linnet/train/normalization.h"
#include "linnet/train/utterance-batches.h"

namespace linnet {

/// A model that is ready to train, and its data.
struct TrainingSetUp {
  Model model;
  std::vector<Utterance> train;
  std::vector<Utterance> valid;
  FeatureStats stats;  // Of the training frames, before stacking.
  bool from_audio = false;
  bool frame_labels = false;
  int stack_frames = 1;
};

/// Fits a prototype or a model to a data folder: front end, symbols, sizes and normalisation.
struct SetUpOptions {
  std::string objective = "auto";
  std::string units = "characters";
  bool normalize = true;
  std::string valid_data;
  float valid_fraction = 0.05F;
  int seed = 777;

  void Register(Options& options);
  TrainingSetUp Prepare(const std::string& model_file, const std::string& data_folder) const;
};

}  // namespace linnet
