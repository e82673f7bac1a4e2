#include "linnet/app/train/train-job.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "linnet/app/train/training-choices.h"
#include "linnet/app/train/training-run.h"
#include "linnet/base/log.h"
#include "linnet/base/text.h"

namespace linnet {
namespace {

// A model with a decoder has been trained already, and the usual rate would make it forget.
constexpr float kDecoderLearnRate = 3e-5F;

RunIdentity IdentityOf(const Options& options) {
  RunIdentity identity = options.Values();
  for (const char* flag :
       {"--binary", "--restart", "--checkpoint-seconds", "--num-threads", "--use-gpu", "--verbose",
        "--print-args", "--allow-pipes", "--help", "--version"})
    identity.erase(flag);
  // The data may move. Its contents are compared later.
  for (const char* flag : {"--valid-data", "--noise", "--rooms"})
    identity[flag] = identity[flag].empty() ? "" : "a folder";
  return identity;
}

void RequireSameRun(const Checkpoint& checkpoint, const RunIdentity& identity,
                    const std::string& folder) {
  const std::vector<std::string> changes = checkpoint.Changes(identity);
  Require(changes.empty(),
          "'{}' holds another run: {}. Train into a new folder, or give --restart.", folder,
          Join(changes, "; "));
}

Checkpoint DecodeCheckpoint(const std::string& bytes, const ExperimentFolder& folder) {
  try {
    return bytes.empty() ? Checkpoint() : Checkpoint::Decode(bytes);
  } catch (const Error& error) {
    throw Error("{}: {}. --restart starts afresh.", folder.PathOf(kCheckpointFile), error.what());
  }
}

/// A stopped run that did not know an option cannot go on with it.
void RequireKnownOptions(const Checkpoint& checkpoint, const RunIdentity& identity,
                         const std::string& folder) {
  TrainJob plain;
  Options options;
  plain.Register(options);
  for (const auto& [flag, value] : options.Values()) {
    const bool is_new =
        checkpoint.Exists() && !checkpoint.identity.contains(flag) && identity.contains(flag);
    Require(!is_new || identity.at(flag) == value,
            "'{}' holds a run without {}. Train into a new folder, or give --restart.", folder,
            flag);
  }
}

/// Under one version, other data is the user's doing, and makes another run. Another version may
/// have read the same files differently, and its run must still go on. Its checkpoint is then kept,
/// in case the data was a mistake after all.
void RequireSameData(const Checkpoint& checkpoint, const TrainingSetUp& data,
                     const ExperimentFolder& folder, const std::string& folder_name) {
  constexpr std::string_view kKeptCheckpoint = "checkpoint.earlier";
  if (!checkpoint.IsOfOtherVersion()) {
    RequireSameRun(checkpoint, data.data_identity, folder_name);
    return;
  }
  std::vector<std::string> changes = checkpoint.Changes(data.data_identity);
  for (const auto& [name, value] : data.data_identity) {
    if (!checkpoint.identity.contains(name)) changes.push_back(name + " is new");
  }
  if (changes.empty() || Rank::Current().index != 0) return;
  folder.Write(kKeptCheckpoint, folder.Read(kCheckpointFile));
  LINNET_WARN(
      "Another version of Linnet began this run, and the data as it is read now differs: {}. {} "
      "To go back, rename {} to {}. --restart starts afresh.",
      Join(changes, "; "),
      checkpoint.choices.train.empty()
          ? "The run goes on with this data, so it may validate on what it has trained on."
          : "The run goes on with those of its own utterances that are still there.",
      folder.PathOf(kKeptCheckpoint), kCheckpointFile);
}

/// The weights of a stopped run are for the symbols that it began with. Where the checkpoint does
/// not list them, the model beside it does.
DataChoices ChoicesOf(const Checkpoint& checkpoint, const ExperimentFolder& folder,
                      Communicator& communicator) {
  if (!checkpoint.Exists() || !checkpoint.choices.train.empty()) return checkpoint.choices;
  std::string bytes = Rank::Current().index == 0 ? folder.Read("latest.nnet") : "";
  communicator.Broadcast(bytes);
  if (bytes.empty()) return {};
  Input input(std::move(bytes), folder.PathOf("latest.nnet"));
  return {.symbols = Model::ReadForInference(input, Device::Cpu()).symbols.Names()};
}

/// Leaves no model in the folder that is not this run's. Returns the model or prototype to start
/// from, which may have been among them.
std::string ClearEarlierModels(const ExperimentFolder& folder, bool restart,
                               std::string model_file) {
  if (!restart && folder.Has(kCheckpointFile)) return model_file;
  Require(restart || !folder.Has("final.nnet"),
          "{} exists, and no checkpoint accounts for it. Train into a new folder, or give "
          "--restart, which moves it aside.",
          folder.PathOf("final.nnet"));
  for (const std::string_view name : {"final.nnet", "best.nnet", "latest.nnet"}) {
    std::error_code error;
    const bool is_start = std::filesystem::equivalent(model_file, folder.PathOf(name), error);
    if (name == "latest.nnet" && !is_start) continue;
    const std::string moved = folder.MoveAside(name);
    if (is_start) model_file = moved;
  }
  return model_file;
}

/// Stretching and masking suit mel bands, not raw samples or a published model's spectra.
AugmentOptions SuitedToFrontend(AugmentOptions augment, const Options& given, const Model& model) {
  Require(!model.decoder || !given.WasGiven("time-stretch") || augment.time_stretch == 0,
          "--time-stretch would change the length of the model's window; --speed-change keeps it");
  if (!model.frontend || model.frontend->IsKaldi()) return augment;
  if (!given.WasGiven("time-stretch")) augment.time_stretch = 0;
  if (!given.WasGiven("freq-masks")) augment.freq_masks = 0;
  return augment;
}

}  // namespace

void TrainJob::Register(Options& options) {
  set_up.Register(options);
  options.Add("epochs", &epochs, "Passes over the data", Options::kAtLeastOne);
  options.Add("batch-size", &batch_size, "Utterances in each step", Options::kAtLeastOne);
  options.AddChoice("optimizer", &optimizer, {"adamw", "sgd"}, "Update rule");
  options.Add(
      "learn-rate", &learn_rate,
      fmt::format("Peak learning rate, for the mean loss of a frame; for Whisper the default is {}",
                  kDecoderLearnRate),
      Options::kNotNegative);
  options.Add("warmup", &warmup, "Share of the steps over which the rate rises to its peak",
              Options::kFraction);
  options.Add("final-learn-rate-share", &final_learn_rate_share,
              "Share of the peak that the rate then falls to, along a cosine", Options::kFraction);
  options.Add("momentum", &momentum, "Momentum of sgd", Options::kFraction);
  options.Add("weight-decay", &weight_decay,
              "Each step shrinks the matrices by this times the rate", Options::kNotNegative);
  options.Add("max-grad-norm", &max_grad_norm, "Clip the gradient to this length; 0 for no limit",
              Options::kNotNegative);
  options.Add("class-weights", &class_weights,
              "Weights of the classes in the loss: balanced, or such as yes:5,no:1");
  options.Add("patience", &patience,
              "Early stopping: end after this many epochs without a better validation; 0 is never",
              Options::kNotNegative);
  options.Add("average", &average,
              "Weight averaging: final.nnet is the mean of this many last epochs",
              Options::kAtLeastOne);
  sound.Register(options);
  options.Add("time-stretch", &augment.time_stretch,
              "Change each utterance's length by up to this share", Options::kFraction);
  options.Add("gain", &augment.gain, "Change each utterance's loudness by up to this many decibels",
              Options::kNotNegative);
  options.Add("freq-warp", &augment.freq_warp,
              "Spread or shrink each utterance's bands by up to this share", Options::kFraction);
  options.Add("equalizer", &augment.equalizer,
              "Tilt and ripple each utterance's spectrum by about this many decibels",
              Options::kNotNegative);
  options.Add("noisy-share", &augment.noisy_share, "Share of the utterances that get steady noise",
              {0, 1});
  options.Add("freq-masks", &augment.freq_masks,
              "SpecAugment: bands of features to hide in each utterance", {0, 1000});
  options.Add("freq-mask-width", &augment.freq_mask_width, "Most features in such a band",
              Options::kNotNegative);
  options.Add("time-masks", &augment.time_masks,
              "SpecAugment: runs of frames to hide in each 100 frames", {0, 100});
  options.Add("time-mask-width", &augment.time_mask_width, "Most frames in such a run",
              Options::kNotNegative);
  options.Add("freeze", &freeze,
              "Components to leave as they are, counted as nnet-info does, such as 1-4,6, or "
              "by patterns of their names, such as encoder or '!adapter'");
  options.Add("restart", &restart,
              "Start afresh, whatever the folder holds; its final.nnet is moved aside");
  options.Add("checkpoint-seconds", &checkpoint_seconds, "Time between checkpoints inside an epoch",
              Options::kNotNegative);
  options.Add("binary", &binary, "Write the model in binary");
}

void TrainJob::Run(const Options& options, const std::string& model_file,
                   const std::string& data_folder, const std::string& exp_folder) const {
  RefuseOtherLaunchers();
  const Rank rank = Rank::Current();
  Require(batch_size >= rank.count,
          "found --batch-size={}, which all ranks share, expected at least {}", batch_size,
          rank.count);
  const ExperimentFolder folder(exp_folder, /*owner=*/rank.index == 0);
  const auto communicator = Communicator::Open();
  std::string start = rank.index == 0 ? ClearEarlierModels(folder, restart, model_file) : "";
  communicator->Broadcast(start);
  std::string stored = rank.index == 0 && !restart ? folder.Read(kCheckpointFile) : "";
  communicator->Broadcast(stored);
  Checkpoint checkpoint = DecodeCheckpoint(std::exchange(stored, {}), folder);
  RunIdentity identity = IdentityOf(options);
  RequireSameRun(checkpoint, identity, exp_folder);
  RequireKnownOptions(checkpoint, identity, exp_folder);

  TrainJob job = *this;
  // In the checkpoints of 0.1 and 0.2, --freeze=1:4 is a range.
  if (checkpoint.Exists() && checkpoint.choices.train.empty())
    std::ranges::replace(job.freeze, ':', '-');
  job.set_up.keeps_samples = sound.Any();
  job.set_up.stopped_choices = ChoicesOf(checkpoint, folder, *communicator);
  UtteranceStore store(exp_folder);
  const auto prepare = [&] { return job.set_up.Prepare(start, data_folder, store); };
  const std::string resuming =
      fmt::format("resuming the run in '{}' (--restart starts afresh)", exp_folder);
  TrainingSetUp data = checkpoint.Exists() ? WithContext(resuming, prepare) : prepare();
  if (rank.index == 0) fmt::print(stderr, "{}\n", fmt::join(data.description, "\n"));
  RequireRoomForCtc(data);
  if (data.task.HasDecoder() && !options.WasGiven("learn-rate")) job.learn_rate = kDecoderLearnRate;
  job.augment = SuitedToFrontend(augment, options, data.model);
  std::unique_ptr<SoundAugmenter> sound_augmenter;
  if (sound.Any()) {
    Require(data.from_audio,
            "--noise, --rooms, --speed-change and --volume need audio, not features");
    sound_augmenter = std::make_unique<SoundAugmenter>(sound, data.model.CheckedFrontend(), store);
    identity["the noises or rooms"] = std::to_string(sound_augmenter->Digest());
  }
  identity.merge(data.model_identity);
  RequireSameData(checkpoint, data, folder, exp_folder);
  RequireSameRun(checkpoint, identity, exp_folder);
  identity["--freeze"] = job.freeze;
  identity.merge(data.data_identity);
  const std::string own = fmt::format("{}", identity);
  stored = own;
  communicator->Broadcast(stored);
  Require(stored == own, "rank {} has other data, options or model than rank 0", rank.index);

  MoveToDeviceForTraining(job, data);
  if (!sound.Any() && !job.augment.Any()) CacheFrozenStart(job.freeze, data, store);
  TrainingRun(job, data, store, folder, *communicator, identity, sound_augmenter.get())
      .Run(std::move(checkpoint));
}

}  // namespace linnet
