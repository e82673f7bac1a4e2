// Device::Select is defined here and not in matrix/, because it tries a network on the GPU.
#include <algorithm>
#include <atomic>
#include <cmath>

#include "linnet/base/log.h"
#include "linnet/base/text.h"
#include "linnet/matrix/gpu-module.h"
#include "linnet/nnet/run/nnet-pass.h"

namespace linnet {
namespace {

/// The output, and every gradient, of a small network on fixed random input.
std::vector<float> TrialResults(Device device) {
  constexpr int kInputs = 8;
  Nnet nnet(device);
  for (const char* line :
       {"<AffineTransform> <InputDim> 8 <OutputDim> 12 <BiasMean> 0",
        "<Gru> <InputDim> 12 <OutputDim> 80 <Bidirectional> T", "<LogSoftmax> <InputDim> 80"})
    nnet.Append(Component::Init(line));
  const SequenceLayout layout({7, 4});
  CuMatrix<float> in(layout.NumRows(), kInputs, Device::Cpu());
  Random random(0);
  for (int row = 0; row < in.NumRows(); ++row) {
    for (float& value : in.HostRow(row)) value = random.Gaussian();
  }

  std::vector<const Parameter*> parameters;
  for (const ParameterSlot& slot : nnet.Parameters()) parameters.push_back(slot.parameter);
  Gradients gradients(parameters);
  NnetPass pass(nnet, {.training = true, .keep_for_backward = true});
  const ConstMatrixView out = pass.Forward(in, layout);
  pass.Backward(out, gradients);
  std::vector<float> results = ToVector<float>(out);
  std::ranges::copy(ToVector<float>(gradients.All()), std::back_inserter(results));
  return results;
}

/// Empty if the GPU gives the CPU's results, and otherwise what is wrong with it.
std::string FaultOf(Device gpu) {
  constexpr float kTolerance = 1e-3F;
  const std::vector<float> expected = TrialResults(Device::Cpu());
  try {
    const std::vector<float> found = TrialResults(gpu);
    const auto agree = [](float a, float b) {
      return std::abs(a - b) <= kTolerance * (1 + std::abs(b));
    };
    const auto [theirs, ours] = std::ranges::mismatch(found, expected, agree);
    if (theirs == found.end()) return "";
    return fmt::format("in a trial, {} gave {} where the CPU gives {}", gpu.Name(), *theirs, *ours);
  } catch (const Error& error) {
    return fmt::format("a trial on {} failed: {}", gpu.Name(), error.what());
  }
}

/// Whoever says "optional" has not asked for this card, which may be of a kind that is untried.
Device TriedGpu() {
  const Device gpu = OpenGpu(/*wait=*/false);
  static const std::string fault = FaultOf(gpu);
  Require(fault.empty(), "{}", fault);
  return gpu;
}

}  // namespace

Device Device::Select(std::string_view use_gpu) {
  if (use_gpu == "no") return Cpu();
  if (use_gpu != "optional" && use_gpu != "yes" && use_gpu != "wait") {
    throw Error("--use-gpu: {}", Mismatch(use_gpu, "no, optional, yes or wait"));
  }
  const bool optional = use_gpu == "optional";
  try {
    return optional ? TriedGpu() : OpenGpu(use_gpu == "wait");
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
