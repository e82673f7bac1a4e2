#include "linnet/app/kaldi/frame-trainers.h"

#include <array>

#include "linnet/app/kaldi/epoch-job.h"
#include "linnet/app/program.h"
#include "linnet/base/log.h"
#include "linnet/train/kaldi/batches.h"
#include "linnet/train/kaldi/frame-objective.h"

namespace linnet {
namespace {

using enum FrameTrainer;

struct Preset {
  std::string_view name;
  std::string_view summary;
  int max_frames;  // 0 if there is no such option.
  int num_streams;
  std::string_view no_batch;
};

constexpr std::array<Preset, 4> kPresets = {{
    {"nnet-train-frmshuff", "Train for one epoch on shuffled frames.", 360'000, 0,
     "lower --minibatch-size"},
    {"nnet-train-perutt", "Train for one epoch, with an update after each utterance.", 6000, 0, ""},
    {"nnet-train-multistream",
     "Train a recurrent network for one epoch, on chunks of several utterances at once.", 0, 4,
     "lower --num-streams"},
    {"nnet-train-multistream-perutt",
     "Train a recurrent network for one epoch, on several whole utterances at once.", 8000, 20, ""},
}};

class FrameJob {
 public:
  explicit FrameJob(FrameTrainer kind)
      : kind_(kind), preset_(kPresets[static_cast<int>(kind)]), num_streams_(preset_.num_streams) {}

  void Register(Options& options) {
    epoch_.Register(options);
    ExampleOptions& examples = epoch_.examples;
    options.Add("cross-validate", &cross_validate_,
                "Only measure the loss; there is then no MODEL-OUT");
    options.Add("transition-model", &examples.transition_model,
                "Such as final.mdl: the targets are alignments of its transition-ids, not of pdfs");
    options.Add("frame-weights", &examples.frame_weights, "Table of a weight for each frame");
    options.Add("length-tolerance", &examples.length_tolerance,
                "Features, targets and weights that differ by fewer frames are cut to the shortest",
                Options::kNotNegative);
    options.Add("loss-report-frames", &report_frames_,
                "Log the loss each time this many frames have passed; 0 for never");
    shuffle_.randomize = kind_ == kFrmshuff;
    options.Add(
        "randomize", &shuffle_.randomize,
        kind_ == kFrmshuff ? "Shuffle the frames" : "Accepted for Kaldi's scripts; no effect");
    if (kind_ != kMultistreamPerutt)
      options.Add("objective-function", &objective_, "xent, mse or multitask,KIND,SIZE,WEIGHT,...");
    if (preset_.max_frames > 0) {
      examples.max_frames = preset_.max_frames;
      options.Add(
          "max-frames", &examples.max_frames,
          kind_ == kMultistreamPerutt
              ? "Most frames in a batch, were its utterances padded; longer ones are skipped"
              : "Skip longer utterances",
          Options::kAtLeastOne);
    }
    if (preset_.num_streams > 0)
      options.Add("num-streams", &num_streams_, "Utterances in a batch", Options::kAtLeastOne);
    if (kind_ == kMultistream)
      options.Add("batch-size", &chunk_frames_, "Frames of each utterance in a batch",
                  Options::kAtLeastOne);
    if (kind_ != kFrmshuff) return;
    options.Add("utt-weights", &examples.utt_weights, "Table of a weight for each utterance");
    RegisterShuffling(options, shuffle_, seed_);
  }

  void Run(const Program::Arguments& args) {
    if (args.size() != (cross_validate_ ? 3 : 4)) throw Program::WrongArgumentCount();
    Model model = ReadModelToTrain(args[2], [&](Model& copy, BatchSource& batches) {
      FrameObjective objective(objective_, copy.nnet.OutputDim(), /*report_frames=*/0);
      return epoch_.RunTrial(copy.nnet, batches, objective);
    });
    Nnet& nnet = model.nnet;
    if (cross_validate_) shuffle_.randomize = false;
    if (kind_ == kFrmshuff && shuffle_.randomize) WarnIfOrderMatters(nnet);
    FrameObjective objective = WithContext("--objective-function", [&] {
      return FrameObjective(objective_, nnet.OutputDim(), report_frames_);
    });
    ExampleReader reader(args[0], args[1], epoch_.examples, nnet);
    const uint64_t seed = EpochSeed(nnet, seed_);
    epoch_.Run(nnet, reader, *Batches(reader, RandomBits(seed, 0)), objective, !cross_validate_,
               kind_ == kMultistream, RandomBits(seed, 1), preset_.no_batch);
    RequireGpuStillRight(model);
    if (!cross_validate_) model.Write(args[3], epoch_.binary);
    LINNET_LOG("{}", objective.Report());
  }

 private:
  static void WarnIfOrderMatters(Nnet& nnet) {
    std::string marker;
    nnet.ForEachComponent([&](Component& component) {
      if (marker.empty() && component.LooksAcrossFrames()) marker = component.Marker();
    });
    if (marker.empty()) return;
    LINNET_WARN(
        "{} looks across frames, but this trainer shuffles them. Use nnet-train-multistream-perutt "
        "or nnet-train-perutt{}",
        marker, marker == "<Splice>" ? ", or move it to --feature-transform" : "");
  }

  std::unique_ptr<BatchSource> Batches(ExampleReader& reader, uint64_t seed) const {
    if (kind_ == kFrmshuff) return std::make_unique<ShuffledFrames>(reader, shuffle_, seed);
    if (kind_ == kPerutt) return std::make_unique<SingleUtterances>(reader);
    if (kind_ == kMultistream)
      return std::make_unique<ChunkedStreams>(reader, num_streams_, chunk_frames_);
    return std::make_unique<SimilarLengths>(reader, num_streams_, epoch_.examples.max_frames, seed);
  }

  FrameTrainer kind_;
  const Preset& preset_;
  EpochJob epoch_;
  bool cross_validate_ = false;
  std::string objective_ = "xent";
  int report_frames_ = FrameObjective::kReportFrames;
  ShuffleOptions shuffle_;
  int seed_ = 777;
  int num_streams_;
  int chunk_frames_ = 20;
};

}  // namespace

int RunFrameTrainer(FrameTrainer kind, int argc, char** argv) {
  const Preset& preset = kPresets[static_cast<int>(kind)];
  Program program({preset.name, preset.summary,
                   "FEATURES-RSPECIFIER POSTERIORS-OR-ALIGNMENTS-RSPECIFIER MODEL-IN [MODEL-OUT]",
                   "scp:train.scp ark:targets.ark start.nnet epoch1.nnet"});
  FrameJob job(kind);
  job.Register(program);
  program.AddPrecision(/*trains=*/true);
  program.AddUseGpu("yes");
  program.AddNumThreads(1);
  return program.Run(argc, argv, 3, 4, [&](const auto& args) { job.Run(args); });
}

}  // namespace linnet
