#include "linnet/app/train-job.h"

#include <fmt/ranges.h>

#include "linnet/app/training-run.h"
#include "linnet/base/text.h"

namespace linnet {
namespace {

RunIdentity IdentityOf(const Options& options) {
  RunIdentity identity = options.Values();
  for (const char* flag :
       {"--binary", "--restart", "--checkpoint-seconds", "--num-threads", "--use-gpu", "--verbose",
        "--print-args", "--allow-pipes", "--help", "--version"})
    identity.erase(flag);
  // The data may move. Its contents are compared later.
  identity["--valid-data"] = identity["--valid-data"].empty() ? "" : "a folder";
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

}  // namespace

void TrainJob::Register(Options& options) {
  set_up.Register(options);
  options.Add("epochs", &epochs, "Passes over the data", Options::kAtLeastOne);
  options.Add("batch-size", &batch_size, "Utterances in each step", Options::kAtLeastOne);
  options.AddChoice("optimizer", &optimizer, {"adamw", "sgd"}, "Update rule");
  options.Add("learn-rate", &learn_rate, "Peak learning rate, for the mean loss of a frame",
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
  options.Add("freq-masks", &augment.freq_masks, "Bands of features to hide in each utterance",
              {0, 1000});
  options.Add("freq-mask-width", &augment.freq_mask_width, "Most features in such a band",
              Options::kNotNegative);
  options.Add("time-masks", &augment.time_masks, "Runs of frames to hide in each 100 frames",
              {0, 100});
  options.Add("time-mask-width", &augment.time_mask_width, "Most frames in such a run",
              Options::kNotNegative);
  options.Add("freeze", &freeze,
              "Components to leave as they are, counted as nnet-info does, such as 1-4,6");
  options.Add("restart", &restart, "Start afresh, whatever checkpoint the folder has");
  options.Add("checkpoint-seconds", &checkpoint_seconds, "Time between checkpoints inside an epoch",
              Options::kNotNegative);
  options.Add("binary", &binary, "Write the model in binary");
}

void TrainJob::Run(const Options& options, const std::string& model_file,
                   const std::string& data_folder, const std::string& exp_folder) const {
  const Rank rank = Rank::Current();
  Require(batch_size >= rank.count,
          "found --batch-size={}, which all ranks share, expected at least {}", batch_size,
          rank.count);
  const ExperimentFolder folder(exp_folder, /*owner=*/rank.index == 0);
  const auto communicator = Communicator::Open();
  std::string stored = rank.index == 0 && !restart ? folder.Read(kCheckpointFile) : "";
  communicator->Broadcast(stored);
  Checkpoint checkpoint = DecodeCheckpoint(std::exchange(stored, {}), folder);
  RunIdentity identity = IdentityOf(options);
  RequireSameRun(checkpoint, identity, exp_folder);

  UtteranceStore store(exp_folder);
  TrainingSetUp data = set_up.Prepare(model_file, data_folder, store);
  identity.merge(data.identity);
  RequireSameRun(checkpoint, identity, exp_folder);
  const std::string own = fmt::format("{}", identity);
  communicator->Broadcast(stored = own);
  Require(stored == own, "rank {} has other data, options or model than rank 0", rank.index);

  TrainingRun(*this, data, store, folder, *communicator, identity).Run(std::move(checkpoint));
}

}  // namespace linnet
