#include "linnet/app/train-job.h"

#include <filesystem>

#include "linnet/base/log.h"
#include "linnet/base/progress-bar.h"
#include "linnet/base/thread-pool.h"
#include "linnet/feat/frontend.h"
#include "linnet/nnet/info.h"
#include "linnet/train/trainer.h"

namespace linnet {
namespace {

/// Finds out now, not after hours of training, whether the model can be written.
std::string PrepareOutput(const std::filesystem::path& folder) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  Require(!error, "cannot create the folder '{}': {}", folder.native(), error.message());
  std::string path = folder / "final.nnet";
  const Output never_closed(path);
  return path;
}

Augmenter MakeAugmenter(const AugmentOptions& options, const TrainingSetUp& set_up) {
  std::vector<float> per_decibel;
  if (options.gain != 0) {
    if (!set_up.model.frontend)
      throw Error("--gain needs a <Frontend>, to know what loudness does to the features");
    // Stored features are stacked already.
    const std::vector<float> frame = Frontend(*set_up.model.frontend).ChangePerDecibel();
    while (per_decibel.size() < set_up.stats.sums.size())
      per_decibel.insert(per_decibel.end(), frame.begin(), frame.end());
  }
  return {options, set_up.stats.Means(), per_decibel};
}

std::unique_ptr<Optimizer> MakeOptimizer(const TrainJob& job, Nnet& nnet) {
  if (job.optimizer == "adamw") return std::make_unique<AdamW>(nnet.Parameters(), job.weight_decay);
  return std::make_unique<Sgd>(
      nnet.Parameters(), SgdOptions{.momentum = job.momentum, .weight_decay = job.weight_decay});
}

std::unique_ptr<Loss> MakeLoss(bool frame_labels) {
  if (frame_labels) return std::make_unique<CrossEntropyLoss>(CrossEntropyLoss::Input::kLogits);
  return std::make_unique<CtcLoss>();
}

std::string Summary(const TrainingSetUp& data) {
  const Nnet& nnet = data.model.nnet;
  const Device device = nnet.GetDevice();
  return fmt::format(
      "{} utterances to train on, {} to validate on; {} outputs, {} parameters; {}{}",
      data.train.size(), data.valid.size(), nnet.OutputDim(), CountParameters(nnet), device.Name(),
      device.IsGpu() ? ""
                     : fmt::format(", {} thread{}", NumThreads(), NumThreads() > 1 ? "s" : ""));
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
  options.Add("freq-masks", &augment.freq_masks, "Bands of features to hide in each utterance",
              {0, 1000});
  options.Add("freq-mask-width", &augment.freq_mask_width, "Most features in such a band",
              Options::kNotNegative);
  options.Add("time-masks", &augment.time_masks, "Runs of frames to hide in each 100 frames",
              {0, 100});
  options.Add("time-mask-width", &augment.time_mask_width, "Most frames in such a run",
              Options::kNotNegative);
  options.Add("binary", &binary, "Write the model in binary");
}

void TrainJob::Run(const std::string& model_file, const std::string& data_folder,
                   const std::string& exp_folder) const {
  TrainingSetUp data = set_up.Prepare(model_file, data_folder);
  const std::string final_path = PrepareOutput(exp_folder);
  Nnet& nnet = data.model.nnet;
  const Augmenter augmenter = MakeAugmenter(augment, data);
  const UtteranceBatchOptions batching{batch_size, data.stack_frames, data.frame_labels};
  UtteranceBatches train_batches(data.train, batching, &augmenter);
  UtteranceBatches valid_batches(data.valid, batching, nullptr);

  const int64_t steps = int64_t{epochs} * train_batches.NumBatches();
  const TrainerOptions options{
      .schedule = {learn_rate, std::llround(warmup * static_cast<double>(steps)), steps,
                   final_learn_rate_share},
      .seed = RandomBits(set_up.seed, 0),
      .omitted = nnet.EndsWith("<Softmax>") || nnet.EndsWith("<LogSoftmax>") ? 1 : 0,
      .max_gradient_norm = max_grad_norm};
  const auto update = MakeOptimizer(*this, nnet);
  Require(update->HasParameters(), "{}: the network has no parameters to train", model_file);
  const auto loss = MakeLoss(data.frame_labels);
  Trainer trainer(nnet, update.get(), options);
  Trainer validator(nnet, nullptr, options);

  ProgressBar progress(steps);
  progress.PrintLine(Summary(data));
  for (int epoch = 1; epoch <= epochs; ++epoch) {
    const double start = WallSeconds();
    const std::string name =
        fmt::format("epoch {:{}}/{}", epoch, std::to_string(epochs).size(), epochs);
    train_batches.StartEpoch(RandomBits(set_up.seed, epoch));
    valid_batches.StartEpoch(0);
    WithContext(fmt::format("epoch {}", epoch), [&] {
      const LossTotals trained = trainer.RunEpoch(
          train_batches, *loss, [&](const LossTotals&) { progress.Update(trainer.Steps(), name); });
      const LossTotals valid = validator.RunEpoch(valid_batches, *loss);
      const std::string validation = data.valid.empty()
                                         ? ""
                                         : fmt::format("  valid loss {:.4f}  errors {:5.1f}%",
                                                       valid.Mean(), valid.ErrorPercent());
      progress.PrintLine(fmt::format("{}  loss {:.4f}{}  {:.1f} s", name, trained.Mean(),
                                     validation, WallSeconds() - start));
    });
  }
  data.model.Write(final_path, binary);
  progress.PrintLine("Wrote " + final_path);
}

}  // namespace linnet
