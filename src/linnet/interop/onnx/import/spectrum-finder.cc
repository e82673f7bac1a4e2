#include "linnet/interop/onnx/import/spectrum-finder.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "linnet/interop/onnx/import/sample-filter.h"

namespace linnet {
namespace {

/// Some columns of a layer.
struct Columns {
  Columns(const NetworkDraft& draft, int index) : layer(index), columns(draft[index].width) {
    std::iota(columns.begin(), columns.end(), 0);
    if (draft[index].marker != "<Copy>") return;
    layer = draft[index].inputs[0];
    columns = draft[index].columns;
  }

  int layer;
  std::vector<int> columns;
};

/// The real or the imaginary part of each bin, as a convolution over samples gives it.
struct SpectrumPart {
  int input;
  WindowShape window;
  bool within_rows;  // Each row of the input is a frame of samples, with several spectra.
  int taps;
  int first_spectrum;
  int spectra;
  std::vector<std::vector<float>> filters;  // Of each bin.

  const WindowAxis& Axis() const { return within_rows ? window.band : window.time; }
};

bool IsSquare(const DraftLayer& layer) {
  return layer.marker == "<Power>" && std::get<float>(layer.options.at("<Exponent>")) == 2;
}

/// A graph may pick a part's columns before it squares them, or after.
std::optional<SpectrumPart> PartOf(const NetworkDraft& draft, int squares) {
  const Columns squared(draft, squares);
  if (!IsSquare(draft[squared.layer])) return std::nullopt;
  const Columns unsquared(draft, draft[squared.layer].inputs[0]);
  Columns picked = squared;
  picked.layer = unsquared.layer;
  for (int& column : picked.columns) column = unsquared.columns[column];
  const DraftLayer& convolution = draft[picked.layer];
  if (convolution.marker != "<Convolution>" || !convolution.window ||
      convolution.values.at("bias").Any().As<bool>())
    return std::nullopt;
  const WindowShape& window = *convolution.window;
  const bool within_rows = window.bands > 1;
  SpectrumPart part{convolution.inputs[0], window, within_rows, window.Taps()};
  const int bins = part.taps / 2 + 1;
  if (draft[part.input].width != window.bands || part.Axis().Span() != part.taps ||
      part.taps % 2 != 0 || picked.columns.size() % bins != 0 ||
      (within_rows && (window.time.taps > 1 || !window.time.Map().KeepsFrames())))
    return std::nullopt;

  const Tensor weights = convolution.values.at("weights");
  const auto channels = static_cast<int>(weights.Size(1));
  part.first_spectrum = picked.columns[0] / channels;
  part.spectra = static_cast<int>(picked.columns.size()) / bins;
  for (int index = 0; const int column : picked.columns) {
    const int channel = picked.columns[index % bins] % channels;
    if (column != (part.first_spectrum + index / bins) * channels + channel) return std::nullopt;
    if (index++ < bins) part.filters.push_back(weights.Select(1, channel).ToVector<float>());
  }
  return part;
}

/// Whether each bin's filter is the window times its wave, or the negative of that.
bool HasWaves(const SpectrumPart& part, const std::vector<float>& window, double phase) {
  // Waves that were computed in float are this far out.
  const double tolerance =
      5e-4 * std::abs(std::ranges::max(window, {}, [](float x) { return std::abs(x); }));
  for (int bin = 0; const std::vector<float>& filter : part.filters) {
    const auto fits = [&](double sign) {
      for (int tap = 0; tap < part.taps; ++tap) {
        const double wave = std::cos(2 * std::numbers::pi * bin * tap / part.taps + phase);
        if (!(std::abs(filter[tap] - sign * window[tap] * wave) <= tolerance)) return false;
      }
      return true;
    };
    if (!fits(1) && !fits(-1)) return false;
    ++bin;
  }
  return true;
}

void ScaleWindow(double gain, FrontendOptions& options) {
  for (float& weight : options.window) weight = static_cast<float>(weight * gain);
}

/// Makes the front end do what has happened to the samples before they are padded, if it can.
bool TryTakeInFilter(const SampleFilter& filter, FrontendOptions& options) {
  const double gain = filter.Tap(0);
  if (filter.source != NetworkDraft::kInput || filter.extra_rows != 0 ||
      !filter.LiesWithin(-1, 0) || gain == 0)
    return false;
  if (!filter.IsGain()) {
    // The front end emphasises each frame by itself. That differs only in the frame's first sample,
    // which must therefore have no weight.
    const double coefficient = -filter.Tap(-1) / gain;
    const bool starts_at_zero =
        std::abs(options.window[0]) <= 1e-7 * std::ranges::max(options.window);
    if (!(coefficient > 0 && coefficient <= 1) || !starts_at_zero) return false;
    options.preemphasis_coefficient = static_cast<float>(coefficient);
    options.pad_after_preemphasis = true;
  }
  ScaleWindow(gain, options);
  return true;
}

/// For spectra along the whole recording.
bool TryFrameRecording(const NetworkDraft& draft, const SpectrumPart& part,
                       FrontendOptions& options) {
  WindowAxis padding = part.Axis();
  int input = part.input;
  if (const DraftLayer& layer = draft[input];
      layer.marker == DraftLayer::kReflection && layer.window) {
    if (padding.pad_before + padding.pad_after > 0) return false;
    padding = layer.window->time;
    input = layer.inputs[0];
    options.pad_mode = "reflect";
  }
  options.frame_samples = part.taps;
  options.shift_samples = part.Axis().stride;
  options.pad_left = padding.pad_before;
  options.pad_right = padding.pad_after;
  return TryTakeInFilter(SampleFilter::Of(draft, input), options);
}

constexpr int kZeroColumn = -1;

/// Zeros that a graph pads a row with have become copied columns that are scaled by 0.
Columns ColumnsAndZeros(const NetworkDraft& draft, int index) {
  const DraftLayer& layer = draft[index];
  if (layer.marker != DraftLayer::kScaleAndShift || layer.values.at("shift").Any().As<bool>())
    return {draft, index};
  Columns picked(draft, layer.inputs[0]);
  const std::vector<double> scales = layer.values.at("scale").ToVector<double>();
  for (size_t column = 0; column < scales.size(); ++column) {
    if (scales[column] == 0) {
      picked.columns[column] = kZeroColumn;
    } else if (scales[column] != 1) {
      return {draft, index};
    }
  }
  return picked;
}

/// For spectra within each row, which may be padded by itself.
bool TryFrameRows(const NetworkDraft& draft, const SpectrumPart& part, FrontendOptions& options) {
  const Columns padded = ColumnsAndZeros(draft, part.input);
  const NetworkDraft::Scaled scaled = draft.AsScaled(padded.layer);
  if (scaled.inner != NetworkDraft::kInput || scaled.shift != 0) return false;
  ScaleWindow(scaled.scale, options);
  const WindowAxis& axis = part.Axis();
  const int first = part.first_spectrum * axis.stride - axis.pad_before;
  std::vector<int> samples;
  for (int at = first; at < first + (part.spectra - 1) * axis.stride + part.taps; ++at)
    samples.push_back(at >= 0 && at < std::ssize(padded.columns) ? padded.columns[at]
                                                                 : kZeroColumn);

  const auto size = static_cast<int>(draft[NetworkDraft::kInput].width);
  const auto left = static_cast<int>(std::ranges::find(samples, 0) - samples.begin());
  const bool reflects = std::ranges::count(samples, kZeroColumn) == 0;
  for (int at = -left; const int sample : samples) {
    const int nearest = std::clamp(at, 0, size - 1);
    if (sample != (at == nearest || reflects ? 2 * nearest - at : kZeroColumn)) return false;
    ++at;
  }
  options.frame_samples = options.shift_samples = size;
  options.frame_pad_left = left;
  options.frame_pad_right = std::max(static_cast<int>(samples.size()) - left - size, 0);
  if (reflects) options.frame_pad_mode = "reflect";
  options.spectrum_samples = part.taps;
  options.spectrum_shift = axis.stride;
  return options.NumSpectra() == part.spectra;
}

std::optional<FrontendOptions> AsSpectrum(const NetworkDraft& draft, int sum) {
  if (draft[sum].marker != "<Add>") return std::nullopt;
  std::optional<SpectrumPart> real = PartOf(draft, draft[sum].inputs[0]);
  std::optional<SpectrumPart> imaginary = PartOf(draft, draft[sum].inputs[1]);
  if (!real || !imaginary) return std::nullopt;
  const auto is_zero = [](float weight) { return weight == 0; };
  if (std::ranges::all_of(real->filters[0], is_zero)) std::swap(*real, *imaginary);

  const auto framed = [&](const SpectrumPart& part, FrontendOptions& options) {
    return part.within_rows ? TryFrameRows(draft, part, options)
                            : TryFrameRecording(draft, part, options);
  };
  FrontendOptions options = PlainFrontend("spectrum");
  const std::vector<float>& window = real->filters[0];
  options.window = window;
  FrontendOptions other = options;
  const auto framing = [](const FrontendOptions& o) {
    return std::tie(o.frame_samples, o.shift_samples, o.pad_left, o.pad_right, o.pad_mode,
                    o.frame_pad_left, o.frame_pad_right, o.frame_pad_mode, o.spectrum_samples,
                    o.spectrum_shift, o.preemphasis_coefficient, o.window);
  };
  if (!framed(*real, options) || !framed(*imaginary, other) || framing(options) != framing(other) ||
      !HasWaves(*real, window, 0) || !HasWaves(*imaginary, window, std::numbers::pi / 2))
    return std::nullopt;
  return options;
}

/// Makes the front end do this layer's work too, if it can.
bool TryTakeIn(const DraftLayer& layer, FrontendOptions& options) {
  if (options.filters.NumRows() > 0) return false;
  if (layer.marker == "<Sqrt>" && options.use_power) {
    options.use_power = false;
    return true;
  }
  if (IsSquare(layer) && !options.use_power) {
    options.use_power = true;
    return true;
  }
  if (layer.marker != "<LinearTransform>" || options.NumSpectra() > 1) return false;
  const Tensor filters = layer.values.at("linearity").To(DType::kFloat32).Contiguous();
  if (!(filters >= 0).All().As<bool>()) return false;
  options.filters.Assign(filters.AsMatrix());
  return true;
}

}  // namespace

FrontendOptions PlainFrontend(const std::string& type) {
  FrontendOptions options{.type = type};
  options.Complete([](std::string_view /*flag*/) { return false; });
  return options;
}

std::optional<FoundFrontend> FindSpectrum(const NetworkDraft& draft, int result) {
  const std::vector<int> uses = draft.CountUses(NetworkDraft::kInput, result);
  std::optional<FoundFrontend> found;
  for (int index = 0; index <= result; ++index) {
    if (uses[index] == 0) continue;
    if (found) {
      const bool follows = draft[index].inputs[0] == found->layer && uses[found->layer] == 1;
      if (!follows || !TryTakeIn(draft[index], found->options)) break;
      found->layer = index;
    } else if (std::optional<FrontendOptions> options = AsSpectrum(draft, index)) {
      if (draft.CountUses(index, result)[NetworkDraft::kInput] > 0) break;
      found = {index, std::move(*options)};
    }
  }
  return found;
}

}  // namespace linnet
