#include "linnet/app/bench/benchmark.h"

#include <algorithm>
#include <array>

#include "linnet/base/clock.h"
#include "linnet/base/text.h"
#include "linnet/matrix/backend.h"
#include "linnet/nnet/file/prototype.h"
#include "linnet/train/trainer.h"

namespace linnet {
namespace {

struct Workload {
  std::string_view name;
  std::string_view layer;  // Prototype lines.
  int layers;
  int inputs;
  int outputs;
  int streams;
  int frames;              // For each call; 1 means frame by frame, with carried state.
  std::string_view start;  // Lines before the layers.
  bool by_ctc = false;     // It trains as nnet-train does on transcripts.
};

constexpr std::string_view kDnn =
    "<AffineTransform> <OutputDim> 2048 <ParamStddev> 0.02 <BiasMean> 0\n<Sigmoid>";
constexpr std::string_view kLstmp = "<Lstm> <OutputDim> 512 <CellDim> 800";
constexpr std::string_view kBlstm = "<Lstm> <OutputDim> 640 <Bidirectional> T";
constexpr std::string_view kGru = "<Gru> <OutputDim> 256";

// The network of egs/an4.
constexpr std::string_view kConformerStart = R"(
<Convolution> <Channels> 16 <KernelSize> 3 <Stride> 2 <PadLeft> 1 <PadRight> 1 <Bands> 40 <BandKernelSize> 3 <BandStride> 2 <PadLow> 1 <PadHigh> 1
<RectifiedLinear>
<Convolution> <Channels> 16 <KernelSize> 3 <Stride> 2 <PadLeft> 1 <PadRight> 1 <Bands> 20 <BandKernelSize> 3 <BandStride> 2 <PadLow> 1 <PadHigh> 1
<RectifiedLinear>
<AffineTransform> <OutputDim> 96 <Xavier> 1
)";
constexpr std::string_view kConformerBlock = R"(
<Keep> <As> x
<LayerNorm>
<AffineTransform> <OutputDim> 384 <Xavier> 1
<Silu>
<AffineTransform> <OutputDim> 96 <Xavier> 1
<Dropout> <DropoutRate> 0.1
<Add> <From> x <Scale> 0.5
<Keep> <As> x
<LayerNorm>
<AffineTransform> <OutputDim> 288 <Xavier> 1
<Attention> <Heads> 4
<AffineTransform> <Xavier> 1
<Dropout> <DropoutRate> 0.1
<Add> <From> x
<Keep> <As> x
<LayerNorm>
<AffineTransform> <OutputDim> 192 <Xavier> 1
<Glu>
<TimeConvolution> <KernelSize> 15 <Groups> 96
<LayerNorm>
<Silu>
<AffineTransform> <Xavier> 1
<Dropout> <DropoutRate> 0.1
<Add> <From> x
<Keep> <As> x
<LayerNorm>
<AffineTransform> <OutputDim> 384 <Xavier> 1
<Silu>
<AffineTransform> <OutputDim> 96 <Xavier> 1
<Dropout> <DropoutRate> 0.1
<Add> <From> x <Scale> 0.5
<LayerNorm>
)";

constexpr auto kWorkloads = std::to_array<Workload>({
    {"dnn-forward", kDnn, 6, 440, 3370, 1, 500},
    {"dnn-train", kDnn, 6, 440, 3370, 1, 256},
    {"lstmp-forward", kLstmp, 2, 40, 2000, 1, 500},
    {"lstmp-train", kLstmp, 2, 40, 2000, 20, 20},
    {"blstm-forward", kBlstm, 4, 80, 72, 16, 300},
    {"blstm-train", kBlstm, 4, 80, 72, 16, 300},
    {"gru-forward", kGru, 2, 40, 72, 1, 500},
    {"gru-train", kGru, 2, 40, 72, 32, 200},
    {"gru-stream", "<Gru> <OutputDim> 128", 2, 40, 12, 1, 1},
    {"lstm-stream", "<Lstm> <OutputDim> 256", 2, 40, 72, 1, 1},
    {"conformer-forward", kConformerBlock, 4, 40, 28, 8, 300, kConformerStart},
    {"conformer-train", kConformerBlock, 4, 40, 28, 8, 300, kConformerStart, /*by_ctc=*/true},
});

const Workload& Find(const std::string& name) {
  const auto* workload = std::ranges::find(kWorkloads, name, &Workload::name);
  if (workload == kWorkloads.end())
    throw Error("{}", Mismatch(name, "one of " + Join(WorkloadNames(), ", ")));
  return *workload;
}

Nnet BuildNetwork(const Workload& workload) {
  constexpr std::string_view kEnd =
      "<AffineTransform> <OutputDim> auto <ParamStddev> 0.02 <BiasMean> 0\n<Softmax>";
  Input input(fmt::format("{}<Repeat> {}\n{}\n</Repeat>\n{}", workload.start, workload.layers,
                          workload.layer, kEnd),
              "");
  Reader reader(input);
  Nnet nnet = Prototype(reader, [] {
                return false;
              }).Build({.input_dim = workload.inputs, .auto_output_dim = workload.outputs});
  nnet.MoveTo(Device::Default());
  return nnet;
}

/// One random batch, again and again.
class RandomBatches final : public BatchSource {
 public:
  RandomBatches(const Workload& workload, const FrameMap& frame_map) {
    Random random(0);
    batch.layout = SequenceLayout(std::vector(workload.streams, workload.frames));
    batch.features.Resize(batch.layout.NumRows(), workload.inputs);
    for (int row = 0; row < batch.layout.NumRows(); ++row) {
      for (float& value : batch.features.HostRow(row)) value = random.Gaussian();
    }
    batch.frame_map = frame_map;
    if (workload.by_ctc) {
      constexpr int kFramesPerLetter = 10;
      batch.labels.assign(workload.streams, std::vector<int>(workload.frames / kFramesPerLetter));
      for (std::vector<int>& labels : batch.labels) {
        for (int& label : labels) label = 1 + random.Below(workload.outputs - 1);
      }
      return;
    }
    for (int row = 0; row < batch.OutputLayout().NumRows(); ++row) {
      batch.targets.push_back({{random.Below(workload.outputs), 1}});
      batch.weights.push_back(1);
    }
  }

  bool Next(Batch& next) override {
    if (remaining == 0) return false;
    --remaining;
    next = batch;
    return true;
  }

  Batch batch;
  int remaining = 0;
};

/// `run(n)` makes n calls.
double BestSecondsPerCall(FunctionRef<void(int)> run) {
  constexpr double kSecondsPerRun = 0.15;
  constexpr int kRuns = 4;
  const auto timed = [&](int calls) {
    const double start = WallSeconds();
    run(calls);
    Device::Default().GetBackend().Synchronize();
    return (WallSeconds() - start) / calls;
  };
  timed(2);
  const int calls = std::max(1, static_cast<int>(kSecondsPerRun / timed(1)));
  double best = timed(calls);
  for (int again = 1; again < kRuns; ++again) best = std::min(best, timed(calls));
  return best;
}

double TrainingSeconds(Trainer&& trainer, Loss& loss, RandomBatches& batches) {
  return BestSecondsPerCall([&](int calls) {
    batches.remaining = calls;
    trainer.RunEpoch(batches, loss);
  });
}

double TrainingSeconds(const Workload& workload, Nnet& nnet, RandomBatches& batches) {
  TrainerOptions options{.schedule = {1e-3}, .omitted = 1};
  if (workload.by_ctc) {
    AdamW adam(nnet.Parameters(), /*weight_decay=*/0.1);
    CtcLoss loss;
    options.max_gradient_norm = 1;
    return TrainingSeconds({nnet, &adam, options}, loss, batches);
  }
  Sgd sgd(nnet.Parameters(), {.momentum = 0.9F});
  CrossEntropyLoss loss(CrossEntropyLoss::Input::kLogits);
  return TrainingSeconds({nnet, &sgd, options}, loss, batches);
}

double ForwardSeconds(const Nnet& nnet, const Batch& batch, bool carry_state) {
  const CuMatrix<float> features(batch.features.View(), nnet.GetDevice());
  NnetPass pass(nnet, {.carry_state = carry_state});
  return BestSecondsOf([&] { pass.Forward(features, batch.layout); });
}

}  // namespace

double BestSecondsOf(FunctionRef<void()> work) {
  return BestSecondsPerCall([&](int calls) {
    for (int call = 0; call < calls; ++call) work();
  });
}

std::vector<std::string> WorkloadNames() {
  std::vector<std::string> names;
  names.reserve(kWorkloads.size());
  for (const Workload& workload : kWorkloads) names.emplace_back(workload.name);
  return names;
}

bool IsTrainingWorkload(const std::string& name) { return Find(name).name.ends_with("-train"); }

double MeasureWorkload(const std::string& name) {
  const Workload& workload = Find(name);
  Nnet nnet = BuildNetwork(workload);
  RandomBatches batches(workload, nnet.GetFrameMap());
  const double seconds = IsTrainingWorkload(name)
                             ? TrainingSeconds(workload, nnet, batches)
                             : ForwardSeconds(nnet, batches.batch, workload.frames == 1);
  return batches.batch.layout.NumRows() / seconds;
}

}  // namespace linnet
