// From a draft's layers to a flat list of components.
#include <algorithm>

#include "linnet/interop/component-names.h"
#include "linnet/interop/onnx/import/network-draft.h"

namespace linnet {
namespace {

/// The values for one band, if every band has the same.
std::optional<Tensor> PerChannel(const Tensor& values, int64_t channels) {
  const Tensor bands = values.Reshape({-1, channels});
  if (!Eq(bands, bands[0]).All().As<bool>()) return std::nullopt;
  return bands[0];
}

/// A graph does not say which of its numbers were learned. Training leaves each column with a
/// number of its own, so those that have one size, apart from zeros, are a constant or a mask.
bool IsGraphConstant(const Tensor& values) {
  const Tensor sizes = values.Abs();
  return (Eq(sizes, 0) + Eq(sizes, sizes.Max())).All().As<bool>();
}

bool IsColumnMask(const Tensor& scale) {
  return IsGraphConstant(scale) && Eq(scale, 0).Any().As<bool>();
}

/// Options that keep training away from a graph's constants.
NnetBuilder::Options TrainingOf(const Tensor& values) {
  if (!IsGraphConstant(values)) return {};
  return {{"<LearnRateCoef>", 0.0F}};
}

/// Makes a scale and shift part of the weights of the layer before them.
bool TryFold(const DraftLayer& scaling, DraftLayer& layer) {
  // Among weights, a mask's zeros would not stay zeros in training.
  if (IsColumnMask(scaling.values.at("scale"))) return false;
  if (layer.marker == DraftLayer::kScaleAndShift) {
    if (IsColumnMask(layer.values.at("scale"))) return false;
    const Tensor scale = scaling.values.at("scale");
    layer.values["shift"] = layer.values["shift"] * scale + scaling.values.at("shift");
    layer.values["scale"] = layer.values["scale"] * scale;
    return true;
  }
  const bool linear = layer.marker == "<LinearTransform>" || layer.marker == "<AffineTransform>";
  const bool norm =
      layer.marker == "<LayerNorm>" || layer.marker == "<RmsNorm>" || layer.marker == "<GroupNorm>";
  const bool frozen = layer.options.contains("<LearnRateCoef>");
  if (frozen || (!linear && !norm && layer.marker != "<Convolution>")) return false;
  std::string weights_name = "weights";
  if (linear) weights_name = "linearity";
  if (norm) weights_name = "scale";
  Tensor& weights = layer.values.at(weights_name);
  const int64_t channels = weights.Size(linear ? 0 : -1);
  const auto scale = PerChannel(scaling.values.at("scale"), channels);
  const auto shift = PerChannel(scaling.values.at("shift"), channels);
  if (!scale || !shift) return false;
  const bool shifts = shift->Any().As<bool>();
  if (shifts && layer.marker == "<RmsNorm>") return false;
  // A constant may join a bias that is trained anyway, but must not become one. With one channel,
  // the two cannot be told apart.
  const bool has_bias = layer.values.contains("bias") && layer.values.at("bias").Any().As<bool>();
  if (shifts && !has_bias && channels > 1 && IsGraphConstant(*shift)) return false;

  if (!Eq(*scale, 1).All().As<bool>())
    weights = (weights * (linear ? scale->Unsqueeze(1) : *scale)).To(DType::kFloat32);
  if (layer.values.contains("bias")) {
    layer.values["bias"] = layer.values["bias"] * *scale + *shift;
  } else if (shifts) {
    layer.marker = "<AffineTransform>";
    layer.values["bias"] = *shift;
  }
  return true;
}

NnetBuilder::Options OptionsOf(const DraftLayer& layer) {
  NnetBuilder::Options options = layer.options;
  if (layer.marker == "<Copy>") {
    std::vector<int> counted_from_one = layer.columns;
    for (int& column : counted_from_one) ++column;
    options["<ReadVector>"] = counted_from_one;
  }
  if (!layer.window) return options;
  const auto& [time, band, bands] = *layer.window;
  options["<Stride>"] = time.stride;
  if (layer.marker == "<Subsample>") return options;
  options.insert({{"<KernelSize>", time.taps},
                  {"<Dilation>", time.dilation},
                  {"<PadLeft>", time.pad_before},
                  {"<PadRight>", time.pad_after},
                  {"<Bands>", bands},
                  {"<BandKernelSize>", band.taps},
                  {"<BandStride>", band.stride},
                  {"<BandDilation>", band.dilation},
                  {"<PadLow>", band.pad_before},
                  {"<PadHigh>", band.pad_after}});
  return options;
}

void AddComponents(DraftLayer layer, const std::map<int, std::string>& names, int64_t named_width,
                   NnetBuilder& builder) {
  if (layer.marker == DraftLayer::kScaleAndShift) {
    const Tensor scale = layer.values.at("scale");
    const Tensor shift = layer.values.at("shift");
    if (!Eq(scale, 1).All().As<bool>())
      builder.Add("<Rescale>", layer.width, TrainingOf(scale), {{"scale_data", scale}});
    if (shift.Any().As<bool>())
      builder.Add("<AddShift>", layer.width, TrainingOf(shift), {{"shift_data", shift}});
    return;
  }
  Require(layer.marker.starts_with('<'), "Linnet has no component for {}", layer.marker);
  if (layer.marker == "<Convolution>" && layer.window) {
    WindowAxis& time = layer.window->time;
    const auto [before, after] = TakePadding({time.pad_before, time.pad_after}, time);
    if (before + after > 0)
      AddComponents(ReframingLayer(builder.Width(), before, after), {}, 0, builder);
  }
  NnetBuilder::Options options = OptionsOf(layer);
  if (layer.inputs.size() > 1) options["<From>"] = names.at(layer.inputs[1]);
  builder.Add(layer.marker, layer.width, options, layer.values, named_width);
}

}  // namespace

std::vector<int> NetworkDraft::CountUses(int first, int result) const {
  std::vector<int> uses(layers_.size());
  uses[result] = 1;
  for (int index = result; index >= 0; --index) {
    if (uses[index] == 0 || index == first) continue;
    for (const int input : layers_[index].inputs) ++uses[input];
  }
  return uses;
}

std::vector<int> NetworkDraft::FoldScales(int first, int result) {
  const std::vector<int> uses = CountUses(first, result);
  std::vector<int> kept;
  std::map<int, int> folded_into;
  for (int index = first + 1; index <= result; ++index) {
    if (uses[index] == 0) continue;
    DraftLayer& layer = layers_[index];
    const int unfolded_input = layer.inputs[0];
    for (int& input : layer.inputs)
      input = folded_into.contains(input) ? folded_into[input] : input;
    const int input = layer.inputs[0];
    const bool is_last_reader = uses[unfolded_input] == 1 && input != first;
    if (layer.marker == DraftLayer::kScaleAndShift && is_last_reader &&
        TryFold(layer, layers_[input])) {
      folded_into[index] = input;
      continue;
    }
    // <Add> has a scale of its own.
    const Scaled scaled = AsScaled(input);
    if (layer.marker == "<Add>" && is_last_reader && scaled.inner != input && scaled.shift == 0) {
      layer.options["<Scale>"] = static_cast<float>(scaled.scale);
      layer.inputs[0] = scaled.inner;
      std::erase(kept, input);
    }
    kept.push_back(index);
  }
  return kept;
}

Nnet NetworkDraft::ToNnet(int first, int result) && {
  const std::vector<int> kept = FoldScales(first, result);
  // A value needs a name unless only the next component reads it.
  std::map<int, std::string> names;
  for (int previous = first; const int index : kept) {
    const std::vector<int>& inputs = layers_[index].inputs;
    const bool branches = inputs[0] != previous;
    if (branches) names.try_emplace(inputs[0]);
    if (inputs.size() > 1) names.try_emplace(inputs[1]);
    previous = index;
  }
  int count = 0;
  for (auto& [index, name] : names) {
    ++count;
    name = fmt::format("x{}", count);
  }

  NnetBuilder builder(layers_[first].width);
  for (int previous = first; const int index : kept) {
    const DraftLayer& layer = layers_[index];
    builder.next_name = [&] { return layer.module; };
    WithContext(layer.origin, [&] {
      const int64_t width = layers_[layer.inputs[0]].width;
      if (names.contains(previous))
        builder.Add("<Keep>", builder.Width(), {{"<As>", names[previous]}});
      if (layer.inputs[0] != previous)
        builder.Add("<Take>", width, {{"<From>", names[layer.inputs[0]]}}, {}, width);
      AddComponents(layer, names, layers_[layer.inputs.back()].width, builder);
    });
    previous = index;
  }
  FinishNames(builder.nnet);
  return std::move(builder.nnet);
}

}  // namespace linnet
