#pragma once

#include <string>
#include <vector>

#include "linnet/base/options.h"
#include "linnet/data/data-listing.h"
#include "linnet/model/model.h"
#include "linnet/model/task.h"
#include "linnet/train/checkpoint.h"
#include "linnet/train/normalization.h"
#include "linnet/train/utterance-batches.h"

namespace linnet {

/// A model that is ready to train, at first on the CPU, and its data.
struct TrainingSetUp {
  Model model;
  Task task;
  std::vector<Utterance> train;
  std::vector<Utterance> valid;
  FeatureStats stats;  // Of the training frames, before stacking.
  Targets targets = Targets::kTranscripts;
  int stack_frames = 1;
  RunIdentity model_identity;  // Of its file and its symbols.
  RunIdentity data_identity;
  DataChoices choices;
  /// The targets' names: see Task::ClassesOf.
  Symbols classes;
  bool from_audio = false;
  std::vector<std::string> description;  // What was understood of the data, for the log.
  /// The components that each utterance's `hidden` rows have been through.
  int cached_components = 0;
};

/// Fits a prototype or a model to a data folder: front end, symbols, sizes and normalisation.
struct SetUpOptions {
  std::string targets = "auto";
  std::string units = "characters";
  int channel = -1;
  bool normalize = true;
  bool new_output = false;
  std::string valid_data;
  float valid_fraction = 0.05F;
  std::string valid_by = "utterance";
  int seed = 777;
  int pieces = 256;
  TextOptions text;
  std::string single_class;
  float pad_seconds = 0;
  std::string language;
  bool translate = false;
  // Not flags.
  bool keeps_samples = false;
  DataChoices stopped_choices;  // Of the run that is resumed, as far as they are known.

  void Register(Options& options);
  TrainingSetUp Prepare(const std::string& model_file, const std::string& data_folder,
                        UtteranceStore& store) const;
};

}  // namespace linnet
