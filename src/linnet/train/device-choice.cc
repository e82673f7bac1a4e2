// Device::Gpu and Device::Select are defined here and not in matrix/, because they train a small
// network on the GPU before they give it out.
#include <atomic>

#include "linnet/base/log.h"
#include "linnet/base/text.h"
#include "linnet/matrix/gpu-module.h"
#include "linnet/nnet/file/prototype.h"
#include "linnet/nnet/full/gpu-trial.h"
#include "linnet/train/trainer.h"

namespace linnet {
namespace {

constexpr int kTrialInputs = 8;

/// One small batch, again and again, with the targets of CTC and of frames.
class TrialBatches final : public BatchSource {
 public:
  explicit TrialBatches(int count) : left_(count) {}

  bool Next(Batch& batch) override {
    batch.layout = SequenceLayout({7, 4});
    batch.labels = {{3, 1, 3}, {2}};
    batch.features.Resize(batch.layout.NumRows(), kTrialInputs);
    Random random(0);
    for (int row = 0; row < batch.layout.NumRows(); ++row) {
      for (float& value : batch.features.HostRow(row)) value = random.Gaussian();
      batch.targets.push_back({{row, 1.0F}});
      batch.weights.push_back(1);
    }
    return left_-- > 0;
  }

 private:
  int left_;
};

/// A few steps with each of the usual losses and optimisers. They are enough for graphs to form.
TrialResults TrainSmallNetwork(Device device, int /*repeats*/) {
  Nnet nnet(device);
  for (const char* line : {"<AffineTransform> <InputDim> 8 <OutputDim> 12 <BiasMean> 0",
                           "<Gru> <InputDim> 12 <OutputDim> 80 <Bidirectional> T"})
    nnet.Append(InitComponent(line, /*seed=*/0));
  const auto train = [&](Optimizer& optimizer, Loss& loss, double learn_rate, int steps) {
    TrialBatches batches(steps);
    Trainer(nnet, &optimizer, {.schedule = {learn_rate}, .max_gradient_norm = 1})
        .RunEpoch(batches, loss);
  };
  AdamW adam(nnet.Parameters(), /*weight_decay=*/0);
  CtcLoss ctc;
  train(adam, ctc, 0.003, 5);
  Sgd sgd(nnet.Parameters(), {.momentum = 0.5F});
  CrossEntropyLoss cross_entropy(CrossEntropyLoss::Input::kLogits);
  train(sgd, cross_entropy, 0.5, 1);

  TrialResults results;
  Batch batch;
  TrialBatches(1).Next(batch);
  results.Add("the output", nnet.Forward(batch.features));
  for (const ParameterSlot& slot : nnet.Parameters())
    results.Add("the trained " + slot.name, slot.parameter->Value());
  return results;
}

/// The trial runs once, and its fault is thrown at every call.
Device TriedGpu(bool wait) {
  const Device gpu = OpenGpu(wait);
  static const std::string fault = [&]() -> std::string {
    const auto trial = [](Device device, int repeats) {
      return TrainSmallNetwork(device, repeats);
    };
    try {
      SteppedDownGpu(gpu, trial, trial(Device::Cpu(), 1));
      return "";
    } catch (const Error& error) {
      return error.what();
    }
  }();
  Require(fault.empty(), "{}", fault);
  return gpu;
}

}  // namespace

Device Device::Gpu() { return TriedGpu(/*wait=*/false); }

Device Device::Select(std::string_view use_gpu) {
  if (use_gpu == "no") return Cpu();
  if (use_gpu != "optional" && use_gpu != "yes" && use_gpu != "wait") {
    throw Error("--use-gpu: {}", Mismatch(use_gpu, "no, optional, yes or wait"));
  }
  const bool optional = use_gpu == "optional";
  try {
    return TriedGpu(use_gpu == "wait");
  } catch (Error& error) {
    // Kaldi's scripts say "yes" on any machine, so only a GPU that ought to work is insisted on.
    if (GpuIsRequired() || (!optional && FindGpuSupport() == GpuSupport::kLoaded)) {
      error.AddContext("no usable GPU");
      throw;
    }
    static std::atomic<bool> warned = false;
    if (optional && FindGpuSupport() == GpuSupport::kNoDriver) {
      LINNET_VLOG(1, "Running on the CPU: {}", error.what());
    } else if (!warned.exchange(true)) {
      LINNET_WARN("Running on the CPU despite --use-gpu={}: {}", use_gpu, error.what());
    }
    return Cpu();
  }
}

}  // namespace linnet
