#include "linnet/interop/onnx/import/network-draft.h"

#include <algorithm>
#include <set>

#include "linnet/interop/onnx/import/graph-node.h"

namespace linnet {
namespace {

/// Whether each output is a function of one input frame.
bool KeepsToItsFrame(std::string_view marker) {
  static const std::set<std::string_view> markers = {DraftLayer::kScaleAndShift,
                                                     "<Copy>",
                                                     "<RectifiedLinear>",
                                                     "<Sigmoid>",
                                                     "<Tanh>",
                                                     "<Gelu>",
                                                     "<Silu>",
                                                     "<LeakyRelu>",
                                                     "<Clip>",
                                                     "<AffineTransform>",
                                                     "<LinearTransform>"};
  return markers.contains(marker);
}

}  // namespace

NetworkDraft::NetworkDraft(int64_t width, int64_t rows) {
  RequireDim("the input's width", width);
  layers_.push_back({.marker = DraftLayer::kInput, .width = width, .rows = rows});
}

int NetworkDraft::Add(DraftLayer layer) {
  if (layer.width == 0) layer.width = layers_[layer.inputs.front()].width;
  RequireDim("a layer's width", layer.width);
  const auto has_frames = [&](int input) { return !layers_[input].pooled; };
  const auto framed = std::ranges::find_if(layer.inputs, has_frames);
  layer.pooled = layer.pooled || framed == layer.inputs.end();
  layer.rows = layer.pooled ? 1 : layers_[*framed].rows;
  if (layer.window) layer.rows = layer.window->time.Map().Rows(layer.rows);
  Bounded({layer.rows, layer.width});
  if (layer.origin.empty()) layer.origin = origin_;
  if (layer.module.empty()) layer.module = module_;
  layers_.push_back(std::move(layer));
  return Size() - 1;
}

int NetworkDraft::Function(std::string_view marker, int x, NnetBuilder::Options options) {
  return Add({.marker = marker, .inputs = {x}, .options = std::move(options)});
}

int NetworkDraft::Copy(int x, std::vector<int> columns) {
  if (Is(x, "<Copy>")) {
    for (int& column : columns) column = layers_[x].columns[column];
    x = InputOf(x);
  }
  if (std::ranges::equal(columns, std::views::iota(int64_t{0}, layers_[x].width))) return x;
  return Add({.marker = "<Copy>", .inputs = {x}, .width = std::ssize(columns), .columns = columns});
}

int NetworkDraft::ScaleAndShift(int x, const Argument& scale, const Argument& shift) {
  const auto per_column = [&](const Argument& values) {
    return values.tensor.To(DType::kFloat64).Reshape({-1}).Expand({layers_[x].width});
  };
  Tensor scales = per_column(scale);
  Tensor shifts = per_column(shift);
  // Only plain numbers are merged here: a pattern may start at the output of a bias.
  const Scaled before = AsScaled(x);
  shifts = shifts + scales * before.shift;
  scales = scales * before.scale;
  x = before.inner;
  if (Eq(scales, 1).All().As<bool>() && !shifts.Any().As<bool>()) return x;
  return Add({.marker = DraftLayer::kScaleAndShift,
              .inputs = {x},
              .values = {{"scale", scales}, {"shift", shifts}}});
}

/// Frames that a convolution's padding has made need not be made at all.
std::optional<int> NetworkDraft::TryCropInside(int x, int64_t before, int64_t after, int depth) {
  constexpr int kDeepest = 8;
  DraftLayer layer = layers_[x];
  if (layer.marker == "<Convolution>" && layer.window) {
    WindowAxis& time = layer.window->time;
    const int64_t pad_before = time.pad_before + before * time.stride;
    const int64_t pad_after = time.pad_after + after * time.stride;
    if (pad_before < 0 || pad_after < 0) return std::nullopt;
    time.pad_before = static_cast<int>(pad_before);
    time.pad_after = static_cast<int>(pad_after);
    return Add(layer);
  }
  if (depth == kDeepest || !KeepsToItsFrame(layer.marker)) return std::nullopt;
  const std::optional<int> cropped = TryCropInside(InputOf(x), before, after, depth + 1);
  if (!cropped) return std::nullopt;
  layer.inputs = {*cropped};
  return Add(layer);
}

int NetworkDraft::Reframe(int x, int64_t before, int64_t after) {
  if (before == 0 && after == 0) return x;
  if (before <= 0 && after <= 0) {
    if (const std::optional<int> cropped = TryCropInside(x, before, after, 0)) return *cropped;
  }
  DraftLayer layer = ReframingLayer(layers_[x].width, before, after);
  layer.inputs = {x};
  return Add(layer);
}

int NetworkDraft::PoolFrames(const std::string& statistic, int x) {
  return Add({.marker = "<SequencePooling>",
              .inputs = {x},
              .options = {{"<Statistics>", statistic}},
              .pooled = true});
}

bool NetworkDraft::IsFirstFrame(int x) const {
  return Is(x, "<SequencePooling>") &&
         std::get<std::string>(layers_[x].options.at("<Statistics>")) == "first";
}

DraftLayer FixedFilterLayer(const Tensor& taps, Padding padding) {
  const int64_t width = taps.Size(1);
  const WindowAxis time{.taps = static_cast<int>(taps.Size(0)),
                        .pad_before = static_cast<int>(padding.before),
                        .pad_after = static_cast<int>(padding.after)};
  return {.marker = "<Convolution>",
          .width = width,
          .options = {{"<Groups>", static_cast<int>(width)},
                      {"<LearnRateCoef>", 0.0F},
                      {"<BiasLearnRateCoef>", 0.0F}},
          .values = {{"weights", taps}, {"bias", taps[0] * 0}},
          .window = WindowShape{.time = time}};
}

DraftLayer ReframingLayer(int64_t width, int64_t before, int64_t after) {
  // The shortest filter that is longer than its padding on either side, as a component's must be.
  const int64_t tap = std::max({after, -before, int64_t{0}});
  const int64_t taps = 1 + std::max({before + tap, tap, tap - after});
  const Tensor filter = Tensor::Zeros(Bounded({taps, width}), DType::kFloat32, Device::Cpu());
  filter[tap].CopyFrom(1);
  return FixedFilterLayer(filter, {before + tap, after - tap + taps - 1});
}

Padding TakePadding(Padding wanted, WindowAxis& axis) {
  axis.pad_before = static_cast<int>(std::clamp<int64_t>(wanted.before, 0, axis.Span() - 1));
  axis.pad_after = static_cast<int>(std::clamp<int64_t>(wanted.after, 0, axis.Span() - 1));
  return {wanted.before - axis.pad_before, wanted.after - axis.pad_after};
}

}  // namespace linnet
