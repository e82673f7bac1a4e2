#include "linnet/nnet/full/gpu-trial.h"

#include <algorithm>
#include <cmath>

#include "linnet/base/log.h"
#include "linnet/matrix/backend.h"
#include "linnet/matrix/cu-matrix.h"
#include "linnet/matrix/gpu-refusals.h"

namespace linnet {
namespace {

/// As a share of a result's RMS. Rounding adds up over the layers of a deep network.
double ToleranceFor(TrialResults::Kind kind, Precision precision) {
  const bool is_gradient = kind != TrialResults::Kind::kValues;
  if (precision == Precision::kFp32) return is_gradient ? 0.1 : 0.003;
  if (precision == Precision::kBf16) return is_gradient ? 0.6 : 0.25;
  return is_gradient ? 0.3 : 0.05;
}

double MeanSquare(const std::vector<float>& values) {
  double sum = 0;
  for (const double value : values) sum += value * value;
  return values.empty() ? 0 : sum / static_cast<double>(values.size());
}

Precision PrecisionOf(Device device) {
  const std::vector<Precision> precisions = device.Precisions();
  return *std::ranges::find(precisions, device, [&](Precision each) { return device.At(each); });
}

}  // namespace

void TrialResults::Add(std::string what, ConstMatrixView values, Kind kind) {
  constexpr size_t kMostKept = 1 << 14;
  const std::vector<float> all = ToVector<float>(values);
  Result& result = results_.emplace_back(Result{std::move(what), kind, {}});
  // An odd step does not keep to the same few columns.
  const size_t step = all.size() / kMostKept | 1;
  for (size_t index = 0; index < all.size(); index += step) result.values.push_back(all[index]);
}

bool TrialResults::AreFinite() const {
  return std::ranges::all_of(
      results_, [](const Result& result) { return std::isfinite(MeanSquare(result.values)); });
}

std::string TrialResults::FaultAgainst(const TrialResults& of_cpu, Precision precision) const {
  // Some gradients are zero but for rounding, so each result is also held against its neighbours.
  constexpr double kShareOfNeighbours = 0.1;
  const std::vector<Result>& wanted = of_cpu.results_;
  for (size_t index = 0; index < wanted.size(); ++index) {
    const auto size_of = [&](size_t other) {
      const Result& result = wanted[std::min(other, wanted.size() - 1)];
      const bool is_comparable = other == index || result.kind != Kind::kMeasureOfSteps;
      return is_comparable ? std::sqrt(MeanSquare(result.values)) : 0;
    };
    const double neighbours = std::max(size_of(std::max<size_t>(index, 1) - 1), size_of(index + 1));
    const bool stands_alone = wanted[index].kind == Kind::kMeasureOfSteps;
    const double size = size_of(index) + (stands_alone ? 0 : kShareOfNeighbours * neighbours);
    std::vector<float> errors = results_.at(index).values;
    std::ranges::transform(errors, wanted[index].values, errors.begin(), std::minus());
    const double error = std::sqrt(MeanSquare(errors));
    if (!(error <= ToleranceFor(wanted[index].kind, precision) * size)) {
      return fmt::format("{} is off by {:.3g}, where the CPU gives values of about {:.3g}",
                         wanted[index].what, error, size_of(index));
    }
  }
  return "";
}

std::string FaultInTrial(Device gpu, Trial trial, const TrialResults& of_cpu) {
  const GpuTrialScope scope;
  try {
    const std::string fault = trial(gpu, kRepeatsForGraph).FaultAgainst(of_cpu, PrecisionOf(gpu));
    return fault.empty() ? "" : fmt::format("in a trial on {}, {}", gpu.Name(), fault);
  } catch (const Error& error) {
    return fmt::format("a trial on {} failed: {}", gpu.Name(), error.what());
  }
}

Device SteppedDownGpu(Device gpu, Trial trial, const TrialResults& of_cpu) {
  for (std::string fault; !(fault = FaultInTrial(gpu, trial, of_cpu)).empty();) {
    Require(!GpuIsRequired(), "{}", fault);
    std::string step = gpu.GetBackend().StepDown();
    if (step.empty() && PrecisionOf(gpu) != Precision::kFp32) {
      gpu = gpu.At(Precision::kFp32);
      step = "in fp32";
    }
    Require(!step.empty(), "{}", fault);
    LINNET_WARN("Going on {}, because {}", step, fault);
  }
  return gpu;
}

}  // namespace linnet
