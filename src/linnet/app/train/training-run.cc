#include "linnet/app/train/training-run.h"

#include "linnet/app/model-trial.h"
#include "linnet/app/train/training-choices.h"
#include "linnet/base/clock.h"
#include "linnet/base/log.h"
#include "linnet/base/text.h"
#include "linnet/base/thread-pool.h"
#include "linnet/matrix/ops/basic.h"
#include "linnet/model/info.h"

namespace linnet {
namespace {

std::string BytesOf(const Model& model, bool binary) {
  Output bytes;
  model.Write(bytes, binary);
  return bytes.Text();
}

using NamedMatrices = std::map<std::string, CuMatrix<float>>;

/// `values` are the `count`th to go into the means.
void AddToMeans(const NamedMatrices& values, int count, NamedMatrices& means) {
  for (const auto& [name, value] : values) {
    CuMatrix<float>& mean = means.try_emplace(name, value).first->second;
    AddScaled(1 - 1.0 / count, mean, 1.0 / count, value, mean);
  }
}

}  // namespace

TrainingRun::TrainingRun(const TrainJob& job, TrainingSetUp& data, const UtteranceStore& store,
                         const ExperimentFolder& folder, Communicator& communicator,
                         const RunIdentity& identity, SoundAugmenter* sound)
    : job_(job),
      data_(data),
      store_(store),
      folder_(folder),
      communicator_(communicator),
      sum_over_ranks_(communicator),
      identity_(identity),
      augmenter_(MakeAugmenter(job.augment, data)),
      batches_(store, data.train,
               {job.batch_size, data.stack_frames, data.targets, rank_.index, rank_.count,
                data.model.nnet.GetFrameMap(), MapFromHidden(data),
                ClassWeights(job.class_weights, data, store),
                data.model.nnet.MostFrames().value_or(INT32_MAX)},
               &augmenter_, sound),
      optimizer_(MakeOptimizer(job, data.model)),
      loss_(MakeLoss(job.freeze, data.task, data.model)),
      trainer_(data.model.nnet, optimizer_.get(), OptionsFor(/*training=*/true)) {
  Require(optimizer_->HasParameters(), "the network has no parameters to train");
  Require(job.patience == 0 || !data.valid.empty(), "--patience needs utterances to validate on");
}

TrainerOptions TrainingRun::OptionsFor(bool training) {
  const int64_t steps = int64_t{job_.epochs} * batches_.NumBatches();
  TrainerOptions options{
      .schedule = {job_.learn_rate, std::llround(job_.warmup * static_cast<double>(steps)), steps,
                   job_.final_learn_rate_share},
      .seed = RandomBits(job_.set_up.seed, 0),
      .omitted = data_.task.LossReplacesLastComponent() ? 1 : 0,
      .max_gradient_norm = job_.max_grad_norm,
      // Ranks sum their losses with their gradients.
      .steps_ahead = rank_.count > 1 ? 1 : 0,
      .skipped = data_.cached_components};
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
  const Model& model = data_.model;
  layers_.clear();
  for (int index = 0; index < model.NumComponents(); ++index) {
    double count = 0;
    double weights = 0;
    double slopes = 0;
    for (const Parameter* parameter : model.GetComponent(index).Parameters()) {
      const auto gradient = gradients.Of(*parameter);
      if (!gradient) continue;
      count += static_cast<double>(gradient->Size());
      weights += SumOfSquares(parameter->Value());
      slopes += SumOfSquares(*gradient);
    }
    if (count > 0)
      layers_.push_back({fmt::format("{} {}", index + 1, model.GetComponent(index).Marker()),
                         std::sqrt(weights / count), scale * std::sqrt(slopes / count)});
  }
}

void TrainingRun::Run(Checkpoint checkpoint) {
  const bool leads = rank_.index == 0;
  const int64_t per_epoch = batches_.NumBatches();
  if (checkpoint.Exists()) {
    // With other data an epoch has another number of steps. The run keeps its place among the
    // epochs.
    Progress& stopped = checkpoint.progress;
    stopped.steps_in_epoch = std::min(stopped.steps_in_epoch, per_epoch - 1);
    stopped.steps = std::ssize(stopped.metrics) * per_epoch + stopped.steps_in_epoch;
    AtPosition(folder_.PathOf(kCheckpointFile),
               [&] { checkpoint.Restore(data_.model.Parameters(), *optimizer_); });
    progress_ = std::exchange(checkpoint, {}).progress;
    trainer_.Resume(progress_.steps, progress_.loss_scale);
    saved_epoch_ = static_cast<int>(progress_.metrics.size());
    for (int epoch = 1; epoch <= saved_epoch_; ++epoch) NoteIfBest(epoch);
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
    std::string stop = HasStalled() ? "stop" : "";
    communicator_.Broadcast(stop);
    if (!stop.empty()) break;
    const auto fail = [&](std::string_view cause) {
      throw Error(
          "epoch {}: {}\nThe last good model is {}, from {}.", epoch, cause,
          folder_.PathOf("latest.nnet"),
          saved_epoch_ > 0 ? fmt::format("the end of epoch {}", saved_epoch_) : "the start");
    };
    try {
      TrainEpoch(epoch, bar);
      RequireGpuStillRight(data_.model);
      if (leads) bar.PrintLine(FinishEpoch(epoch));
    } catch (const Error& error) {
      fail(error.what());
    } catch (const std::bad_alloc&) {
      const auto frames = [](const Utterance& utterance) { return utterance.frames.rows; };
      fail(
          fmt::format("out of memory. Lower --batch-size, or cut up the longest utterances, such "
                      "as '{}', with a segments file.",
                      std::ranges::max(data_.train, {}, frames).key));
    }
  }
  if (leads) WriteFinalModel(bar);
}

bool TrainingRun::NoteIfBest(int epoch) {
  const auto score = ValidationScore(progress_.metrics[epoch - 1]);
  if (!(score < best_score_)) return false;
  best_score_ = score;
  best_epoch_ = epoch;
  return true;
}

bool TrainingRun::HasStalled() const {
  return job_.patience > 0 && std::ssize(progress_.metrics) - best_epoch_ >= job_.patience;
}

void TrainingRun::AddToAverages(int epoch) {
  const int count = epoch - std::max(job_.epochs - job_.average, 0);
  if (job_.average == 1 || (count < 1 && job_.patience == 0)) return;
  NamedMatrices now;
  for (const ParameterSlot& slot : data_.model.Parameters()) {
    if (optimizer_->GetGradients().Of(*slot.parameter) ||
        optimizer_->Statistics().Holds(*slot.parameter))
      now.try_emplace(slot.name, slot.parameter->Value(), Device::Cpu());
  }
  if (count >= 1) AddToMeans(now, count, progress_.averages);
  if (job_.patience == 0) return;
  progress_.recent.push_back(std::move(now));
  if (std::ssize(progress_.recent) > job_.average) progress_.recent.erase(progress_.recent.begin());
}

void TrainingRun::WriteFinalModel(ProgressBar& bar) {
  if (HasStalled()) {
    bar.PrintLine(
        fmt::format("Stopping early: {} epochs have brought no better validation", job_.patience));
    if (std::ssize(progress_.metrics) < job_.epochs && !progress_.recent.empty()) {
      progress_.averages.clear();
      for (int count = 1; const NamedMatrices& values : progress_.recent)
        AddToMeans(values, count++, progress_.averages);
    }
  }
  for (const ParameterSlot& slot : data_.model.Parameters()) {
    if (const auto average = progress_.averages.find(slot.name);
        average != progress_.averages.end())
      Copy(average->second, slot.parameter->Edit());
  }
  // A finished run may be started again, and somebody may have edited its model since.
  if (folder_.Has("final.nnet") && folder_.Read("final.nnet") != BytesOf(data_.model, job_.binary))
    folder_.MoveAside("final.nnet");
  data_.model.Write(folder_.PathOf("final.nnet"), job_.binary);
  if (best_epoch_ > 0)
    bar.PrintLine(fmt::format("{} is from epoch {}, with {:.1f}% validation errors",
                              folder_.PathOf("best.nnet"), best_epoch_, best_score_.first));
  bar.PrintLine("Wrote " + folder_.PathOf("final.nnet"));
}

void TrainingRun::WarnIfNothingIsLearnt(const Inspector& inspector) const {
  if (inspector.classes_heard.size() != 1) return;
  const int only = *inspector.classes_heard.begin();
  if (inspector.classes_wanted.size() == inspector.classes_wanted.count(only)) return;
  if (data_.task.IsCtc()) {
    LINNET_WARN(
        "The model gives only {}. CTC often starts so: try more --epochs, another --learn-rate, or "
        "fewer rows a "
        "second with <StackFrames> 3.",
        only == data_.classes.Blank() ? "blanks" : Quoted(inspector.NameOf(only)));
  } else {
    LINNET_WARN(
        "The model gives only the class {}. Try --class-weights=balanced, more --epochs or another "
        "--learn-rate.",
        Quoted(inspector.NameOf(only)));
  }
}

void TrainingRun::TrainEpoch(int epoch, ProgressBar& bar) {
  const std::string name = fmt::format("epoch {}/{}", epoch, job_.epochs);
  double last_step = WallSeconds();
  batches_.StartEpoch(RandomBits(job_.set_up.seed, epoch), progress_.steps % batches_.NumBatches());
  OneLogitLoss one_logit(*loss_);
  trainer_.RunEpoch(batches_, data_.task.has_one_logit ? one_logit : *loss_,
                    [&](const LossTotals& step) {
                      const double now = WallSeconds();
                      progress_.steps = trainer_.Steps();
                      progress_.totals += step;
                      progress_.seconds += now - last_step;
                      last_step = now;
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
                            .frame_map = data_.model.nnet.GetFrameMap(),
                            .map_from_hidden = MapFromHidden(data_)},
                           nullptr);
  batches.StartEpoch(0);
  Inspector inspector = data_.task.HasDecoder()
                            ? Inspector(static_cast<DecoderLoss&>(*loss_), data_.classes)
                            : Inspector(*loss_, data_.classes, data_.targets,
                                        data_.cached_components > 0 ? 1 : data_.stack_frames);
  OneLogitLoss one_logit(inspector);
  Loss& loss = data_.task.has_one_logit ? static_cast<Loss&>(one_logit) : inspector;
  const TrainerOptions options = OptionsFor(/*training=*/false);
  const LossTotals valid = WithContext(
      "after its last step, training has diverged; try a lower --learn-rate",
      [&] { return Trainer(data_.model.nnet, nullptr, options).RunEpoch(batches, loss); });

  double frames = 0;
  for (const Utterance& utterance : data_.train) frames += utterance.frames.rows;
  const EpochMetrics metrics{epoch,
                             {progress_.steps, progress_.totals, progress_.seconds},
                             frames,
                             held_out ? valid : LossTotals(),
                             options.schedule.At(progress_.steps - 1),
                             layers_};
  progress_.totals = {};
  progress_.seconds = 0;
  progress_.metrics.push_back(metrics.JsonLine());
  AddToAverages(epoch);
  if (NoteIfBest(epoch)) data_.model.Write(folder_.PathOf("best.nnet"), job_.binary);
  const bool is_last = epoch == job_.epochs || HasStalled();
  if (is_last) WarnIfNothingIsLearnt(inspector);
  // The files list every epoch so far, so thousands of quick ones do not each write them.
  constexpr int kAlwaysSaved = 100;
  constexpr double kGrowth = 1.1;
  constexpr float kLongestSeconds = 10;
  const bool is_due =
      epoch <= kAlwaysSaved || epoch >= kGrowth * saved_epoch_ ||
      WallSeconds() - last_saved_ >= std::min(job_.checkpoint_seconds, kLongestSeconds);
  if (is_last || is_due) SaveEpoch(epoch, inspector);
  return fmt::format(
      "epoch {:{}}/{}  loss {:.4f}{}  {:.1f} s", epoch, std::to_string(job_.epochs).size(),
      job_.epochs, metrics.progress.totals.Mean(),
      held_out
          ? fmt::format("  valid loss {:.4f}  errors {:5.1f}%", valid.Mean(), valid.ErrorPercent())
          : "",
      metrics.progress.seconds);
}

void TrainingRun::SaveEpoch(int epoch, const Inspector& inspector) {
  folder_.Write("metrics.jsonl", Join(progress_.metrics, "\n") + "\n");
  folder_.Write("report.html",
                ReportPage(folder_.PathOf(""),
                           fmt::format("After epoch {} of {}. {}", epoch, job_.epochs, Summary()),
                           progress_.metrics, inspector, !data_.valid.empty()));
  data_.model.Write(folder_.PathOf("latest.nnet"), /*binary=*/true);
  SaveCheckpoint();  // Last, so that a run that is killed before it writes the others again.
  saved_epoch_ = epoch;
}

void TrainingRun::SaveCheckpoint() {
  progress_.loss_scale = trainer_.GetLossScale();
  progress_.steps_in_epoch = progress_.steps % batches_.NumBatches();
  folder_.Write(kCheckpointFile, Checkpoint::Encode(identity_, data_.choices, progress_,
                                                    data_.model.Parameters(), *optimizer_));
  last_saved_ = WallSeconds();
}

std::string TrainingRun::Summary() const {
  const Nnet& nnet = data_.model.nnet;
  const Device device = nnet.GetDevice();
  const std::optional<Decoder>& decoder = data_.model.decoder;
  return fmt::format(
      "{} utterances to train on, {} to validate on; {} outputs, {} parameters; {}{}{}",
      data_.train.size(), data_.valid.size(), decoder ? decoder->tokens.Size() : nnet.OutputDim(),
      CountParameters(nnet) + (decoder ? CountParameters(decoder->nnet) : 0), device.Name(),
      device.IsGpu() ? "" : fmt::format(", {} thread{}", NumThreads(), NumThreads() > 1 ? "s" : ""),
      rank_.count > 1 ? fmt::format(" in each of {} ranks", rank_.count) : "");
}

}  // namespace linnet
