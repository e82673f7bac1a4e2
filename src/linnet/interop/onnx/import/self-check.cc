#include "linnet/interop/onnx/import/self-check.h"

#include <cmath>

#include "linnet/base/random.h"
#include "linnet/feat/frontend.h"
#include "linnet/tensor/functions.h"
#include "linnet/tensor/tensor-impl.h"

namespace linnet {
namespace {

constexpr std::string_view kNotFinite =
    "the graph gives NaN or infinity for noise, so the import cannot be checked";

class SelfCheck {
 public:
  SelfCheck(const Translation& translation, const GraphPorts& ports, GraphWalker& walker)
      : translation_(translation), ports_(ports), walker_(walker) {}

  /// The largest difference over this many chunks of this many frames.
  double Compare(int64_t frames, int chunks) {
    constexpr double kSpeechLevel = 0.1;
    const Model& model = translation_.model;
    const double level = translation_.takes_samples && model.frontend
                             ? kSpeechLevel * model.frontend->full_scale
                             : 1;
    // Each entry of a batch gets noise of its own, so that any mixing of them shows.
    const InputLayout& layout = translation_.layout;
    Tensor input = NoiseFrames(frames * chunks, layout.Batch() * layout.Width(), level)
                       .View({frames * chunks, layout.Batch(), layout.Width()});
    if (ports_.Takes16BitSamples()) input = input.To(DType::kInt32).To(DType::kFloat32);
    Tensor expected = FromGraph(input.Chunk(chunks));
    if (!AllFinite(expected)) {
      input = input.Abs();  // For a graph that takes energies.
      expected = FromGraph(input.Chunk(chunks));
    }
    Require(AllFinite(expected), "{}", kNotFinite);
    std::vector<Tensor> found;
    for (const Tensor& entry : input.Unbind(1)) found.push_back(FromModel(entry.Contiguous()));
    return CheckedDifference(Cat(found, 1), expected, frames * chunks, chunks > 1);
  }

 private:
  Tensor FromGraph(const std::vector<Tensor>& chunks) {
    const GraphPorts::Roles& roles = translation_.roles;
    std::vector<Tensor> results;
    GraphValues outputs;
    for (const Tensor& chunk : chunks) {
      GraphWalker::Named inputs =
          ports_.Inputs(translation_.layout, chunk, GraphValue::Kind::kConstant);
      for (size_t index = 0; index < roles.next_states.size() && !outputs.empty(); ++index)
        inputs[ports_.StateNames()[index]] = outputs[roles.next_states[index]];
      outputs = walker_.Evaluate(inputs, ports_.OutputNames());
      results.push_back(AsRows(outputs[roles.result].tensor));
    }
    return Cat(results);
  }

  /// With the entries of a batch side by side.
  Tensor AsRows(const Tensor& output) const {
    if (output.NumElements() == 0) throw ExampleTooShort("the graph gives no values");
    const int batch_axis = translation_.output_batch_axis;
    if (batch_axis == InputLayout::kNone) return RowsOfEntry(output);
    std::vector<Tensor> entries;
    for (int64_t entry = 0; entry < output.Size(batch_axis); ++entry)
      entries.push_back(RowsOfEntry(output.Narrow(batch_axis, entry, 1)));
    return Cat(entries, 1);
  }

  Tensor RowsOfEntry(const Tensor& output) const {
    const int time_axis = translation_.output_time_axis;
    return time_axis == InputLayout::kNone ? output.Reshape({1, -1}) : RowsAlong(output, time_axis);
  }

  Tensor FromModel(const Tensor& input) const {
    const Model& model = translation_.model;
    CuMatrix<float> features(input.AsMatrix(), Device::Cpu());
    if (translation_.takes_samples && model.frontend) {
      const Tensor samples = input * (Audio::kFullScale / model.frontend->full_scale);
      features = Frontend(*model.frontend).Features(samples.ToVector<float>());
    }
    return TensorFrom(model.nnet.Forward(features.View()).View());
  }

  const Translation& translation_;
  const GraphPorts& ports_;
  GraphWalker& walker_;
};

bool RunsInChunks(const Translation& translation) {
  if (translation.roles.next_states.empty()) return false;
  // Otherwise the state is an option, and the chunks' own padding would count.
  const FrameContext context = translation.model.nnet.GetContext();
  return translation.needs_state || (translation.layout.fixed_frames > 0 && !context.whole &&
                                     context.past + context.future == 0);
}

}  // namespace

Tensor NoiseFrames(int64_t frames, int64_t width, double deviation) {
  Random random(frames);
  std::vector<float> values(CountElements(Bounded({frames, width})));
  for (float& value : values) value = static_cast<float>(deviation * random.Gaussian());
  return Tensor::Of(values, Device::Cpu()).View({frames, width});
}

bool AllFinite(const Tensor& values) { return (values.Abs() < HUGE_VAL).All().As<bool>(); }

double CheckedDifference(const Tensor& found, const Tensor& expected, int64_t frames,
                         bool in_chunks) {
  const std::string trial = fmt::format(
      "for {} frames{}", frames, in_chunks ? " in chunks, with the graph's state carried" : "");
  Require(found.Shape() == expected.Shape(),
          "{}, the model would give {} values and the graph gives {}", trial, Show(found.Shape()),
          Show(expected.Shape()));
  const Tensor is_finite = expected.Abs() < HUGE_VAL;
  Require(is_finite.Any().As<bool>(), "{}", kNotFinite);
  const auto size = Where(is_finite, expected.Abs(), 0).Max().As<double>();
  const Tensor differences = Where(is_finite, (found - expected).Abs(), 0);
  const double largest = AllFinite(differences) ? differences.Max().As<double>() : HUGE_VAL;
  const double share = expected.Type() == DType::kFloat16 ? 2e-2 : 1e-3;
  Require(largest <= share * size + 1e-6,
          "{}, the model would differ from the graph by {:.3g}, in outputs of up to {:.3g}", trial,
          largest, size);
  return largest;
}

bool TreatsBatchAsModelDoes(const Translation& translation, const GraphPorts& ports,
                            GraphWalker& walker) {
  try {
    SelfCheck(translation, ports, walker).Compare(translation.example_frames, 1);
    return true;
  } catch (const Error&) {
    return false;
  }
}

double CheckAgainstGraph(const Translation& translation, const GraphPorts& ports,
                         GraphWalker& walker) {
  SelfCheck check(translation, ports, walker);
  const int64_t frames = translation.example_frames;
  double largest = check.Compare(frames, 1);
  if (RunsInChunks(translation)) {
    // A long cache takes many single frames to fill.
    constexpr int64_t kFramesInChunks = 64;
    largest =
        std::max(largest, check.Compare(frames, static_cast<int>(2 + kFramesInChunks / frames)));
  }
  if (translation.layout.fixed_frames > 0) return largest;

  // Lengths that strides do not divide come first. A graph that stacks frames takes only the last.
  int lengths = 0;
  for (const int64_t other : {frames + 1, frames / 2 + 2, frames + frames / 4 - 1, 2 * frames}) {
    if (lengths > 0 && other == 2 * frames) break;
    const Tensor input = NoiseFrames(other, translation.layout.Width(), 1);
    try {
      walker.Evaluate(ports.Inputs(translation.layout, input, GraphValue::Kind::kConstant),
                      ports.OutputNames());
    } catch (const Error&) {
      continue;
    }
    largest = std::max(largest, check.Compare(other, 1));
    ++lengths;
  }
  Require(lengths > 0, "the graph fails at every length but {}, so the import cannot be checked",
          frames);
  return largest;
}

}  // namespace linnet
