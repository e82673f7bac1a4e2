#include "linnet/app/training-run.h"

#include "linnet/base/clock.h"
#include "linnet/base/text.h"
#include "linnet/base/thread-pool.h"
#include "linnet/feat/frontend.h"
#include "linnet/matrix/ops.h"
#include "linnet/nnet/contents.h"
#include "linnet/nnet/info.h"

namespace linnet {
namespace {

Augmenter MakeAugmenter(const AugmentOptions& options, const TrainingSetUp& set_up) {
  if (options.gain == 0 && !options.ChangesSpectrum()) return {options, set_up.stats.Means(), {}};
  const std::optional<FrontendOptions>& frontend = set_up.model.frontend;
  if (options.ChangesSpectrum() &&
      (!frontend || frontend->type != "fbank" || frontend->use_energy || !frontend->use_log_fbank ||
       frontend->subtract_mean)) {
    throw Error(
        "--freq-warp, --equalizer and --noisy-share need a <Frontend> of log mel energies alone: "
        "<Type> fbank, without <UseEnergy> or <SubtractMean>");
  }
  if (!frontend)
    throw Error("--gain needs a <Frontend>, to know what loudness does to the features");
  // Stored features are stacked already.
  const std::vector<float> frame = Frontend(*frontend).ChangePerDecibel();
  std::vector<float> per_decibel;
  while (per_decibel.size() < set_up.stats.sums.size())
    per_decibel.insert(per_decibel.end(), frame.begin(), frame.end());
  return {options, set_up.stats.Means(), per_decibel, frontend->num_mel_bins};
}

/// The parameters of the components that a list such as "1-4,6" does not name.
std::vector<ParameterSlot> Unfrozen(Nnet& nnet, std::string_view list) {
  std::vector<ParameterSlot> slots = nnet.Parameters();
  for (const std::string& item : Split(list, ", ")) {
    const std::vector<int> ends = ParseInts(item, "-:");
    if (item.starts_with('-') || item.ends_with('-') || ends.empty() || ends.size() > 2 ||
        ends.front() < 1 || ends.front() > ends.back() || ends.back() > nnet.NumComponents())
      throw Error("{}", Mismatch(item, fmt::format("a component or a range within 1-{}",
                                                   nnet.NumComponents())));
    std::erase_if(slots, [&](const ParameterSlot& slot) {
      return std::stoi(slot.name) >= ends.front() && std::stoi(slot.name) <= ends.back();
    });
  }
  return slots;
}

std::unique_ptr<Optimizer> MakeOptimizer(const TrainJob& job, Nnet& nnet) {
  std::vector<ParameterSlot> slots =
      WithContext("--freeze", [&] { return Unfrozen(nnet, job.freeze); });
  if (job.optimizer == "adamw") return std::make_unique<AdamW>(std::move(slots), job.weight_decay);
  return std::make_unique<Sgd>(
      std::move(slots), SgdOptions{.momentum = job.momentum, .weight_decay = job.weight_decay});
}

std::unique_ptr<Loss> MakeLoss(const TrainingSetUp& data) {
  const Nnet& nnet = data.model.nnet;
  const ComponentContents last(nnet.GetComponent(nnet.NumComponents() - 1));
  const double margin = last.Get<float>("<Scale>") * last.Get<float>("<Margin>");
  if (data.targets == Targets::kUtteranceLabels) return std::make_unique<PooledLoss>(margin);
  if (data.targets == Targets::kFrameClasses)
    return std::make_unique<CrossEntropyLoss>(CrossEntropyLoss::Input::kLogits, margin);
  return std::make_unique<CtcLoss>(data.model.symbols.Blank());
}

}  // namespace

TrainingRun::TrainingRun(const TrainJob& job, TrainingSetUp& data, const UtteranceStore& store,
                         const ExperimentFolder& folder, Communicator& communicator,
                         const RunIdentity& identity)
    : job_(job),
      data_(data),
      store_(store),
      folder_(folder),
      sum_over_ranks_(communicator),
      identity_(identity),
      augmenter_(MakeAugmenter(job.augment, data)),
      batches_(store, data.train,
               {job.batch_size, data.stack_frames, data.targets, rank_.index, rank_.count,
                data.model.nnet.GetFrameMap()},
               &augmenter_),
      optimizer_(MakeOptimizer(job, data.model.nnet)),
      loss_(MakeLoss(data)),
      trainer_(data.model.nnet, optimizer_.get(), OptionsFor(/*training=*/true)) {
  Require(optimizer_->HasParameters(), "the network has no parameters to train");
}

TrainerOptions TrainingRun::OptionsFor(bool training) {
  const Nnet& nnet = data_.model.nnet;
  const int64_t steps = int64_t{job_.epochs} * batches_.NumBatches();
  TrainerOptions options{
      .schedule = {job_.learn_rate, std::llround(job_.warmup * static_cast<double>(steps)), steps,
                   job_.final_learn_rate_share},
      .seed = RandomBits(job_.set_up.seed, 0),
      .omitted = nnet.EndsInSoftmax() ? 1 : 0,
      .max_gradient_norm = job_.max_grad_norm,
      // Ranks sum their losses with their gradients.
      .steps_ahead = rank_.count > 1 ? 1 : 0};
  if (training)
    options.review = [this](Gradients& gradients, LossTotals& totals) {
      Review(gradients, totals);
    };
  return options;
}

void TrainingRun::Review(Gradients& gradients, LossTotals& totals) {
  if (rank_.count > 1) sum_over_ranks_(gradients, totals);
  if ((trainer_.Steps() + 1) % batches_.NumBatches() == 0)
    MeasureLayers(gradients, 1 / (totals.weight * gradients.loss_scale));
}

void TrainingRun::MeasureLayers(Gradients& gradients, double scale) {
  const Nnet& nnet = data_.model.nnet;
  layers_.clear();
  for (int index = 0; index < nnet.NumComponents(); ++index) {
    double count = 0;
    double weights = 0;
    double slopes = 0;
    for (const Parameter* parameter : nnet.GetComponent(index).Parameters()) {
      const auto gradient = gradients.Of(*parameter);
      if (!gradient) continue;
      count += static_cast<double>(gradient->Size());
      weights += SumOfSquares(parameter->Value());
      slopes += SumOfSquares(*gradient);
    }
    if (count > 0)
      layers_.push_back({fmt::format("{} {}", index + 1, nnet.GetComponent(index).Marker()),
                         std::sqrt(weights / count), scale * std::sqrt(slopes / count)});
  }
}

void TrainingRun::Run(Checkpoint checkpoint) {
  const bool leads = rank_.index == 0;
  const int64_t per_epoch = batches_.NumBatches();
  if (!checkpoint.matrices.empty()) {
    AtPosition(folder_.PathOf(kCheckpointFile),
               [&] { checkpoint.Restore(data_.model.nnet, *optimizer_); });
    progress_ = std::exchange(checkpoint, {}).progress;
    trainer_.Resume(progress_.steps, progress_.loss_scale);
  } else if (leads) {
    std::filesystem::remove(folder_.PathOf(kCheckpointFile));
    data_.model.Write(folder_.PathOf("latest.nnet"), /*binary=*/true);
  }
  ProgressBar bar(job_.epochs * per_epoch, progress_.steps);
  if (leads) bar.PrintLine(Summary());
  if (leads && progress_.steps > 0)
    bar.PrintLine(
        fmt::format("Resuming after step {} of {}", progress_.steps, job_.epochs * per_epoch));
  for (auto epoch = static_cast<int>(progress_.steps / per_epoch) + 1; epoch <= job_.epochs;
       ++epoch) {
    try {
      TrainEpoch(epoch, bar);
      if (leads) bar.PrintLine(FinishEpoch(epoch));
    } catch (const Error& error) {
      throw Error("epoch {}: {}\nThe last good model is {}, from {}.", epoch, error.what(),
                  folder_.PathOf("latest.nnet"),
                  epoch > 1 ? fmt::format("the end of epoch {}", epoch - 1) : "the start");
    }
  }
  if (!leads) return;
  data_.model.Write(folder_.PathOf("final.nnet"), job_.binary);
  bar.PrintLine("Wrote " + folder_.PathOf("final.nnet"));
}

void TrainingRun::TrainEpoch(int epoch, ProgressBar& bar) {
  const std::string name = fmt::format("epoch {}/{}", epoch, job_.epochs);
  double last_step = WallSeconds();
  batches_.StartEpoch(RandomBits(job_.set_up.seed, epoch), progress_.steps % batches_.NumBatches());
  trainer_.RunEpoch(batches_, *loss_, [&](const LossTotals& step) {
    const double now = WallSeconds();
    progress_.steps = trainer_.Steps();
    progress_.totals += step;
    progress_.seconds += now - std::exchange(last_step, now);
    if (rank_.index != 0) return;
    bar.Update(progress_.steps, name);
    if (now - last_saved_ >= job_.checkpoint_seconds &&
        progress_.steps % batches_.NumBatches() != 0)
      SaveCheckpoint();
  });
}

std::string TrainingRun::FinishEpoch(int epoch) {
  constexpr size_t kMostStandIns = 20;
  const bool held_out = !data_.valid.empty();
  const std::vector<Utterance> stand_ins(
      data_.train.begin(), data_.train.begin() + std::min(kMostStandIns, data_.train.size()));
  UtteranceBatches batches(store_, held_out ? data_.valid : stand_ins,
                           {.batch_size = job_.batch_size,
                            .stack_frames = data_.stack_frames,
                            .targets = data_.targets,
                            .frame_map = data_.model.nnet.GetFrameMap()},
                           nullptr);
  batches.StartEpoch(0);
  Inspector inspector(*loss_, data_.model.symbols, data_.targets, data_.stack_frames);
  const TrainerOptions options = OptionsFor(/*training=*/false);
  const LossTotals valid = WithContext(
      "after its last step, training has diverged; try a lower --learn-rate",
      [&] { return Trainer(data_.model.nnet, nullptr, options).RunEpoch(batches, inspector); });

  double frames = 0;
  for (const Utterance& utterance : data_.train) frames += utterance.frames.rows;
  const EpochMetrics metrics{epoch,
                             progress_,
                             frames,
                             held_out ? valid : LossTotals(),
                             options.schedule.At(progress_.steps - 1),
                             layers_};
  progress_ = {.steps = progress_.steps, .metrics = std::move(progress_.metrics)};
  progress_.metrics.push_back(metrics.JsonLine());
  folder_.Write("metrics.jsonl", Join(progress_.metrics, "\n") + "\n");
  folder_.Write("report.html",
                ReportPage(folder_.PathOf(""),
                           fmt::format("After epoch {} of {}. {}", epoch, job_.epochs, Summary()),
                           progress_.metrics, inspector, held_out));
  data_.model.Write(folder_.PathOf("latest.nnet"), /*binary=*/true);
  SaveCheckpoint();  // Last, so that a run that is killed before it writes the others again.
  return fmt::format(
      "epoch {:{}}/{}  loss {:.4f}{}  {:.1f} s", epoch, std::to_string(job_.epochs).size(),
      job_.epochs, metrics.progress.totals.Mean(),
      held_out
          ? fmt::format("  valid loss {:.4f}  errors {:5.1f}%", valid.Mean(), valid.ErrorPercent())
          : "",
      metrics.progress.seconds);
}

void TrainingRun::SaveCheckpoint() {
  progress_.loss_scale = trainer_.GetLossScale();
  folder_.Write(kCheckpointFile,
                Checkpoint::Encode(identity_, progress_, data_.model.nnet, *optimizer_));
  last_saved_ = WallSeconds();
}

std::string TrainingRun::Summary() const {
  const Nnet& nnet = data_.model.nnet;
  const Device device = nnet.GetDevice();
  return fmt::format(
      "{} utterances to train on, {} to validate on; {} outputs, {} parameters; {}{}{}",
      data_.train.size(), data_.valid.size(), nnet.OutputDim(), CountParameters(nnet),
      device.Name(),
      device.IsGpu() ? "" : fmt::format(", {} thread{}", NumThreads(), NumThreads() > 1 ? "s" : ""),
      rank_.count > 1 ? fmt::format(" in each of {} ranks", rank_.count) : "");
}

}  // namespace linnet
