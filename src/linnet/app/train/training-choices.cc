#include "linnet/app/train/training-choices.h"

#include <sys/resource.h>
#include <unistd.h>

#include <mutex>
#include <numeric>

#include "linnet/app/model-trial.h"
#include "linnet/base/clock.h"
#include "linnet/base/progress-bar.h"
#include "linnet/base/text.h"
#include "linnet/base/thread-pool.h"
#include "linnet/base/unicode.h"
#include "linnet/model/full/selection.h"
#include "linnet/nnet/run/nnet-pass.h"
#include "linnet/train/decoder-loss.h"
#include "linnet/train/ranks.h"

namespace linnet {
namespace {

std::vector<bool> Frozen(const Model& model, std::string_view list) {
  return WithContext("--freeze", [&] { return SelectComponents(model, list); });
}

/// The components at the start that give the same in every epoch, up to where the network can be
/// cut.
int CountUnchanging(Model& model, std::string_view freeze) {
  const std::vector<bool> frozen = Frozen(model, freeze);
  Nnet& nnet = model.nnet;
  const int most = std::min(model.NumComponents() - 1, nnet.NumComponents());
  int count = 0;
  while (count < most && frozen[count] &&
         !nnet.GetComponent(count).GetTraits().is_random_in_training &&
         nnet.GetComponent(count).NestedNetworks().empty())
    ++count;
  while (count > 0 && (!nnet.CanCutBefore(count) || nnet.GetLinks().MapBefore(count).pooled))
    --count;
  return count;
}

/// Of a stage that threads share. A log gets a line now and then, where a terminal has the bar too.
class StageProgress {
 public:
  explicit StageProgress(int64_t total) : total_(total), bar_(total) {}

  void CountOne() {
    constexpr double kSecondsBetweenLines = 30;
    const std::scoped_lock lock(mutex_);
    bar_.Update(++done_, "frozen components");
    if (WallSeconds() - last_line_ < kSecondsBetweenLines) return;
    bar_.PrintLine(fmt::format("{} of {} utterances", done_, total_));
    last_line_ = WallSeconds();
  }

 private:
  int64_t total_;
  int64_t done_ = 0;
  double last_line_ = WallSeconds();
  ProgressBar bar_;
  std::mutex mutex_;
};

std::vector<float> BalancedWeights(const TrainingSetUp& data, const UtteranceStore& store,
                                   int classes) {
  std::vector<double> counts(classes);
  for (const Utterance& utterance : data.train) {
    for (const int label : store.Labels(utterance)) ++counts[label];
  }
  const double share = std::reduce(counts.begin(), counts.end()) /
                       static_cast<double>(classes - std::ranges::count(counts, 0));
  std::vector<float> weights(classes);
  std::ranges::transform(counts, weights.begin(), [&](double count) {
    return static_cast<float>(share / std::max(count, 1.0));
  });
  return weights;
}

}  // namespace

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

std::unique_ptr<Optimizer> MakeOptimizer(const TrainJob& job, Model& model) {
  const std::vector<bool> frozen = Frozen(model, job.freeze);
  std::vector<ParameterSlot> slots = model.Parameters();
  std::erase_if(slots, [&](const ParameterSlot& slot) { return frozen[std::stoi(slot.name) - 1]; });
  if (job.optimizer == "adamw") return std::make_unique<AdamW>(std::move(slots), job.weight_decay);
  return std::make_unique<Sgd>(
      std::move(slots), SgdOptions{.momentum = job.momentum, .weight_decay = job.weight_decay});
}

std::unique_ptr<Loss> MakeLoss(std::string_view freeze, const Task& task, const Model& model) {
  if (model.decoder) {
    const std::vector<bool> frozen = Frozen(model, freeze);
    const auto encoder_end = frozen.begin() + model.nnet.NumComponents();
    return std::make_unique<DecoderLoss>(*model.decoder,
                                         std::count(frozen.begin(), encoder_end, false) > 0);
  }
  if (task.IsCtc()) return std::make_unique<CtcLoss>(model.symbols.Blank());
  const double margin = model.nnet.LastTraits().logit_margin;
  if (task.kind == Task::Kind::kUtteranceLabels) return std::make_unique<PooledLoss>(margin);
  return std::make_unique<CrossEntropyLoss>(CrossEntropyLoss::Input::kLogits, margin);
}

void MoveToDeviceForTraining(const TrainJob& job, TrainingSetUp& data) {
  const Task& task = data.task;
  MoveToTriedDevice(data.model, ModelUse::kTraining, [&](Model& copy, BatchSource& batches) {
    const std::unique_ptr<Optimizer> optimizer = MakeOptimizer(job, copy);
    const std::unique_ptr<Loss> loss = MakeLoss(job.freeze, task, copy);
    OneLogitLoss one_logit(*loss);
    const TrainerOptions options{.schedule = {job.learn_rate},
                                 .omitted = task.LossReplacesLastComponent() ? 1 : 0,
                                 .max_gradient_norm = job.max_grad_norm};
    return Trainer(copy.nnet, optimizer.get(), ForTrial(options))
        .RunEpoch(batches, task.has_one_logit ? one_logit : *loss);
  });
}

std::vector<float> ClassWeights(std::string_view option, const TrainingSetUp& data,
                                const UtteranceStore& store) {
  if (option.empty()) return {};
  Require(!data.task.GivesTranscripts(),
          "--class-weights is for labels and frame classes, not transcripts");
  const int classes = std::max(data.model.nnet.OutputDim(), data.classes.Size());
  if (option == "balanced") return BalancedWeights(data, store, classes);
  std::vector<float> weights(classes, 1);
  for (const std::string& item : Split(option, ",")) {
    const size_t colon = std::min(item.rfind(':'), item.size() - 1);
    const std::string name = NormalizeText(item.substr(0, colon));
    const int id =
        (data.classes.Empty() ? ParseNumber<int>(name) : data.classes.Find(name)).value_or(-1);
    const float weight = ParseNumber<float>(item.substr(colon + 1)).value_or(0);
    if (item[colon] != ':' || id < 0 || id >= classes || !(weight > 0 && std::isfinite(weight)))
      throw Error(
          "--class-weights: {}",
          Mismatch(item, "balanced, or CLASS:WEIGHT with one of the classes and a weight over 0"));
    weights[id] = weight;
  }
  return weights;
}

void CacheFrozenStart(std::string_view freeze, TrainingSetUp& data, UtteranceStore& store) {
  Nnet& nnet = data.model.nnet;
  const int count = CountUnchanging(data.model, freeze);
  if (count == 0) return;
  if (Rank::Current().index == 0)
    fmt::print(stderr, "Components 1 to {} are frozen, and are computed once\n", count);
  // An utterance for each thread keeps them busier than sharing each product would.
  const int workers = nnet.GetDevice().IsGpu() ? 1 : NumThreads();
  StageProgress progress(std::ssize(data.train) + std::ssize(data.valid));
  for (std::vector<Utterance>* part : {&data.train, &data.valid}) {
    ParallelFor(workers, [&](int worker) {
      NnetPass pass(nnet, {}, nnet.NumComponents() - count);
      for (size_t index = worker; index < part->size(); index += workers) {
        Utterance& utterance = (*part)[index];
        const CuMatrix<float> rows = StackFrames(store.Frames(utterance), data.stack_frames);
        utterance.hidden = store.Put(CuMatrix<float>(
            pass.Forward(rows, SequenceLayout::Single(rows.NumRows())), Device::Cpu()));
        if (Rank::Current().index == 0) progress.CountOne();
      }
    });
  }
  data.cached_components = count;
}

std::optional<FrameMap> MapFromHidden(const TrainingSetUp& data) {
  if (data.cached_components == 0) return std::nullopt;
  const FrameMap start = data.model.nnet.GetLinks().MapBefore(data.cached_components);
  const FrameMap whole = data.model.nnet.GetFrameMap();
  if (whole.pooled) return FrameMap{.shortest = start.Rows(whole.shortest), .pooled = true};
  return FrameMap{whole.stride / start.stride, (whole.offset - start.offset) / start.stride,
                  start.Rows(whole.shortest)};
}

void RequireRoomForCtc(const TrainingSetUp& data) {
  if (!data.task.IsCtc()) return;
  rlimit limit{};
  getrlimit(RLIMIT_AS, &limit);
  const double memory =
      std::min(static_cast<double>(limit.rlim_cur), static_cast<double>(sysconf(_SC_PHYS_PAGES)) *
                                                        static_cast<double>(sysconf(_SC_PAGESIZE)));
  for (const auto* part : {&data.train, &data.valid}) {
    for (const Utterance& utterance : *part) {
      const int64_t rows =
          data.model.nnet.GetFrameMap().Rows(utterance.frames.rows / data.stack_frames);
      const double bytes =
          static_cast<double>(rows) * (2.0 * utterance.labels.cols + 1) * sizeof(float);
      Require(bytes < memory / 2,
              "utterance '{}' has {} rows and {} symbols, for which CTC needs {:.1f} GB. Cut it up "
              "with a segments file; "
              "nnet-align finds the times of its words.",
              utterance.key, rows, utterance.labels.cols, bytes / 1e9);
    }
  }
}

}  // namespace linnet
