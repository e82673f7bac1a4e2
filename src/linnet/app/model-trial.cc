#include "linnet/app/model-trial.h"

#include <algorithm>
#include <cmath>

#include "linnet/base/log.h"
#include "linnet/feat/frontend.h"
#include "linnet/matrix/ops/basic.h"
#include "linnet/model/full/synthetic-voice.h"
#include "linnet/nnet/full/gpu-trial.h"
#include "linnet/nnet/run/nnet-pass.h"

namespace linnet {
namespace {

bool gpu_is_optional = false;

CuMatrix<float> GaussianRows(int rows, int cols) {
  CuMatrix<float> values(rows, cols, Device::Cpu());
  Random random(cols);
  for (int row = 0; row < rows; ++row) {
    for (float& value : values.HostRow(row)) value = random.Gaussian();
  }
  return values;
}

/// A short input of the kind that the network was made for, as far as that is known.
CuMatrix<float> UtteranceFor(const Model& model, const Nnet& nnet) {
  constexpr int64_t kFewRows = 12;
  constexpr double kSeconds = 1;
  const int64_t most = nnet.MostFrames().value_or(INT32_MAX);
  const auto rows = static_cast<int>(std::min(nnet.GetFrameMap().shortest + kFewRows, most));
  if (const Component& first = nnet.GetComponent(0); first.GetTraits().is_embedding) {
    CuMatrix<float> tokens(rows, 1, Device::Cpu());
    for (int row = 0; row < rows; ++row)
      tokens.HostRow(row)[0] = static_cast<float>(row % first.Parameters().front()->NumRows());
    return tokens;
  }
  if (&nnet != &model.nnet || !model.TakesAudio()) return GaussianRows(rows, nnet.InputDim());

  const FrontendOptions& frontend = model.CheckedFrontend();
  const double seconds = kSeconds + rows * frontend.RowSeconds();
  const Audio voice = SyntheticVoice(seconds, static_cast<int>(frontend.sample_frequency));
  const CuMatrix<float> features = Frontend(frontend).Features(voice.samples);
  // A front end may pad its audio to a whole window.
  const int64_t spoken = std::llround(seconds / frontend.RowSeconds());
  const auto kept = static_cast<int>(std::min<int64_t>({features.NumRows(), spoken, most}));
  return CuMatrix<float>(features.View().Rows(0, kept), Device::Cpu());
}

class RepeatedBatch final : public BatchSource {
 public:
  RepeatedBatch(Batch batch, int count) : batch_(std::move(batch)), left_(count) {}

  bool Next(Batch& batch) override {
    batch = batch_;
    return left_-- > 0;
  }

 private:
  Batch batch_;
  int left_;
};

/// With made-up targets for every kind of loss.
Batch BatchFor(const Model& model, const CuMatrix<float>& input, const SequenceLayout& layout) {
  Batch batch{.features = input, .layout = layout, .frame_map = model.nnet.GetFrameMap()};
  const int not_blank = model.symbols.Blank() == 0 ? 1 : 0;
  batch.labels.assign(layout.Sequences().size(),
                      model.decoder ? std::vector{0, 1, 0} : std::vector{not_blank});
  const int rows = batch.OutputLayout().NumRows();
  for (int row = 0; row < rows; ++row) batch.targets.push_back({{row % model.nnet.OutputDim(), 1}});
  batch.weights.assign(rows, 1);
  return batch;
}

/// How far each parameter has moved. The directions are not compared: AdamW takes a whole step
/// either way where a gradient is zero but for rounding.
std::vector<float> SizesOfChanges(const Model& before, const Model& after) {
  std::vector<float> sizes;
  MatrixBuffer change;
  for (int index = 0; index < before.NumComponents(); ++index) {
    const auto old_values = before.GetComponent(index).Parameters();
    const auto new_values = after.GetComponent(index).Parameters();
    for (size_t which = 0; which < old_values.size(); ++which) {
      change.Assign(new_values[which]->Value(), DataType::kFloat, Device::Cpu());
      AddScaled(1, change, -1, old_values[which]->Value(), change);
      sizes.push_back(static_cast<float>(std::sqrt(SumOfSquares(change))));
    }
  }
  return sizes;
}

/// Takes a batch of two utterances through each of a model's networks, and for training back too.
class ModelTrial {
 public:
  /// With `training`, the model must be on the CPU.
  ModelTrial(const Model& model, ModelUse use, TrialTraining training = {})
      : model_(model), trains_(use == ModelUse::kTraining), training_(std::move(training)) {
    for (const Nnet* nnet : model.Networks()) {
      if (nnet->Empty()) continue;
      const CuMatrix<float> utterance = UtteranceFor(model, *nnet);
      const int rows = utterance.NumRows();
      // The second is shorter, as in a real batch.
      const int shorter = std::max(rows - 3, std::min(rows, 1));
      Part& part = parts_.emplace_back(Part{nnet, utterance, SequenceLayout({rows, shorter})});
      part.input.AppendRows(utterance.View().Rows(0, shorter));
    }
  }

  TrialResults operator()(Device device, int repeats) const {
    TrialResults results;
    Encoded encoded;
    for (const Part& part : parts_) Run(part, device, repeats, encoded, results);
    if (training_ && !model_.nnet.Empty()) Train(device, results);
    return results;
  }

  /// Nothing if the CPU cannot compute it either, as where a layer needs inputs of its own kind.
  std::optional<TrialResults> OnCpu() const {
    try {
      TrialResults results = (*this)(Device::Cpu(), 1);
      if (results.AreFinite()) return results;
      LINNET_WARN("The model is not tried on the GPU, as it overflows on a made-up input");
    } catch (const Error& error) {
      LINNET_WARN("The model is not tried on the GPU, as it refuses a made-up input: {}",
                  error.what());
    }
    return std::nullopt;
  }

 private:
  struct Part {
    const Nnet* nnet;
    CuMatrix<float> input;
    SequenceLayout layout;
  };

  /// The first network's output, which a decoder reads.
  struct Encoded {
    MatrixBuffer rows;
    SequenceLayout layout;
  };

  void Run(const Part& part, Device device, int repeats, Encoded& encoded,
           TrialResults& results) const {
    Nnet nnet = *part.nnet;
    nnet.MoveTo(device);
    if (!trains_) nnet.KeepOnlyForInference();
    std::vector<ParameterSlot> slots = trains_ ? nnet.Parameters() : std::vector<ParameterSlot>();
    std::erase_if(slots, [](const ParameterSlot& slot) { return !slot.rule.learned; });
    std::vector<const Parameter*> parameters(slots.size());
    std::ranges::transform(slots, parameters.begin(), &ParameterSlot::parameter);
    Gradients gradients = slots.empty() ? Gradients() : Gradients(parameters);

    const bool is_first = part.nnet == &model_.nnet;
    const SequenceLayout out_layout = part.layout.Mapped(nnet.GetFrameMap());
    const CuMatrix<float> out_diff(GaussianRows(out_layout.NumRows(), nnet.OutputDim()), device);
    NnetPass pass(nnet, {.training = trains_, .keep_for_backward = trains_});
    if (!is_first) pass.SetEncoderOutput(encoded.rows, encoded.layout);
    ConstMatrixView out;
    for (int repeat = 0; repeat < repeats; ++repeat) {
      pass.SetSeed(0);
      out = pass.Forward(part.input, part.layout);
      if (slots.empty()) continue;
      SetZero(gradients.All());
      pass.Backward(out_diff, gradients);
    }
    results.Add("the output", out);
    for (const ParameterSlot& slot : slots)
      results.Add("the gradient of " + slot.name,
                  gradients.Of(*slot.parameter).value_or(MatrixView()),
                  TrialResults::Kind::kGradient);
    if (is_first) encoded = {MatrixBuffer(out, DataType::kFloat, device), out_layout};
  }

  void Train(Device device, TrialResults& results) const {
    Model copy = model_;
    copy.MoveTo(device);
    RepeatedBatch batches(BatchFor(model_, parts_.front().input, parts_.front().layout),
                          kRepeatsForGraph);
    const std::vector<double> loss = {training_(copy, batches).loss};
    results.Add("the loss of a few steps", ViewOf(loss), TrialResults::Kind::kMeasureOfSteps);
    const std::vector<float> changes = SizesOfChanges(model_, copy);
    results.Add("the change that those steps make", ViewOf(changes),
                TrialResults::Kind::kMeasureOfSteps);
  }

  const Model& model_;
  bool trains_;
  TrialTraining training_;
  std::vector<Part> parts_;
};

void StepDefaultDownFor(const ModelTrial& trial) {
  const std::optional<TrialResults> of_cpu = trial.OnCpu();
  if (!of_cpu) return;
  try {
    Device::SetDefault(SteppedDownGpu(Device::Default(), trial, *of_cpu));
  } catch (Error& error) {
    error.AddContext("no usable GPU for this model");
    if (!gpu_is_optional || GpuIsRequired()) throw;
    LINNET_WARN("Running on the CPU: {}", error.what());
    Device::SetDefault(Device::Cpu());
  }
}

}  // namespace

void SetGpuIsOptional(bool is_optional) { gpu_is_optional = is_optional; }

TrainerOptions ForTrial(TrainerOptions options) {
  constexpr double kShareOfRate = 0.1;
  options.schedule.peak *= kShareOfRate;
  options.first_loss_scale = {1};  // A larger one may skip steps.
  return options;
}

void MoveToTriedDevice(Model& model, ModelUse use, const TrialTraining& training) {
  if (Device::Default().IsGpu()) StepDefaultDownFor(ModelTrial(model, use, training));
  model.MoveTo(Device::Default());
}

Model ReadTriedModel(std::string_view name, ModelUse use, const TrialTraining& training) {
  Model model = Model::Read(name, Device::Cpu());
  MoveToTriedDevice(model, use, training);
  return model;
}

Model ReadTriedModelForInference(std::string_view name) {
  if (!Device::Default().IsGpu()) return Model::ReadForInference(name);
  Model model = ReadTriedModel(name, ModelUse::kInference);
  for (Nnet* nnet : model.Networks()) nnet->KeepOnlyForInference();
  return model;
}

void RequireGpuStillRight(const Model& model) {
  const Device device = model.nnet.GetDevice();
  if (!device.IsGpu()) return;
  const ModelTrial trial(model, ModelUse::kTraining);
  const std::optional<TrialResults> of_cpu = trial.OnCpu();
  const std::string fault = of_cpu ? FaultInTrial(device, trial, *of_cpu) : "";
  Require(fault.empty(), "{}. The same command, run again, steps down to what works.", fault);
}

}  // namespace linnet
