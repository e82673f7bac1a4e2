#include "linnet/interop/onnx/import/sample-filter.h"

#include <algorithm>

namespace linnet {
namespace {

/// The filter that a layer's convolution makes of a plain gain.
std::optional<SampleFilter> AfterConvolution(const DraftLayer& layer, const SampleFilter& input) {
  if (layer.marker != "<Convolution>" || !layer.window || !input.IsGain()) return std::nullopt;
  const WindowAxis& time = layer.window->time;
  const WindowAxis& band = layer.window->band;
  if (time.stride != 1 || band.taps + band.pad_before + band.pad_after != 1 ||
      layer.values.at("bias").Any().As<bool>())
    return std::nullopt;
  SampleFilter filter{input.source, {}, time.pad_before + time.pad_after + 1 - time.Span()};
  int64_t offset = -time.pad_before;
  for (const double weight : layer.values.at("weights").ToVector<double>()) {
    filter.taps[offset] = weight * input.Tap(0);
    offset += time.dilation;
  }
  return filter;
}

SampleFilter FilterWithin(int depth, const NetworkDraft& draft, int index) {
  const DraftLayer& layer = draft[index];
  if (depth == 0 || layer.inputs.empty() || layer.width != 1 || draft[layer.inputs[0]].width != 1)
    return {index};
  SampleFilter filter = FilterWithin(depth - 1, draft, layer.inputs[0]);
  if (const auto scaled = draft.AsScaled(index); scaled.inner != index && scaled.shift == 0) {
    for (auto& [offset, tap] : filter.taps) tap *= scaled.scale;
    return filter;
  }
  if (layer.marker == "<Add>") {
    const SampleFilter other = FilterWithin(depth - 1, draft, layer.inputs[1]);
    if (other.source != filter.source || other.extra_rows != filter.extra_rows) return {index};
    for (const auto& [offset, tap] : other.taps) filter.taps[offset] += tap;
    return filter;
  }
  return AfterConvolution(layer, filter).value_or(SampleFilter{index});
}

}  // namespace

SampleFilter SampleFilter::Of(const NetworkDraft& draft, int layer) {
  constexpr int kDeepest = 8;
  return FilterWithin(kDeepest, draft, layer);
}

bool SampleFilter::LiesWithin(int64_t first, int64_t last) const {
  return std::ranges::all_of(taps, [&](const auto& tap) {
    return tap.second == 0 || (tap.first >= first && tap.first <= last);
  });
}

}  // namespace linnet
