// Exporters write activations and norms out as arithmetic. These find them again.
#include <algorithm>
#include <cmath>
#include <numbers>

#include "linnet/interop/onnx/import/network-draft.h"

namespace linnet {
namespace {

bool Near(double a, double b) { return std::abs(a - b) <= 1e-6 * std::abs(b); }

bool AreColumnsFrom(int64_t first, const std::vector<int>& columns) {
  return std::ranges::equal(columns, std::views::iota(first, first + std::ssize(columns)));
}

}  // namespace

NetworkDraft::Scaled NetworkDraft::AsScaled(int x) const {
  if (!Is(x, DraftLayer::kScaleAndShift)) return {x};
  const Tensor scale = layers_[x].values.at("scale");
  const Tensor shift = layers_[x].values.at("shift");
  if (!Eq(scale, scale[0]).All().As<bool>() || !Eq(shift, shift[0]).All().As<bool>()) return {x};
  return {InputOf(x), scale[0].As<double>(), shift[0].As<double>()};
}

bool NetworkDraft::IsPower(int x, double exponent) const {
  if (Is(x, "<Sqrt>")) return exponent == 0.5;
  return Is(x, "<Power>") && std::get<float>(layers_[x].options.at("<Exponent>")) == exponent;
}

int64_t NetworkDraft::MeanSize(int x) const {
  const std::optional<WindowShape>& window = layers_[x].window;
  if (!Is(x, "<MeanPooling>") || !window || !window->time.Map().KeepsFrames() ||
      window->time.taps > 1 || window->bands != layers_[InputOf(x)].width)
    return 0;
  const WindowAxis& band = window->band;
  const bool tiles = band.stride == band.taps && band.Span() == band.taps &&
                     band.pad_before + band.pad_after == 0 && window->bands % band.taps == 0;
  return tiles ? band.taps : 0;
}

int NetworkDraft::BeforeRepeats(int x) const {
  if (!Is(x, "<Copy>") || layers_[x].width % layers_[InputOf(x)].width != 0) return x;
  const int64_t times = layers_[x].width / layers_[InputOf(x)].width;
  for (int64_t index = 0; const int column : layers_[x].columns) {
    if (column != index++ / times) return x;
  }
  return InputOf(x);
}

int NetworkDraft::PoolColumns(std::string_view marker, int x, int64_t size) {
  if (size == 1) return x;
  const auto taps = static_cast<int>(size);
  return Add({.marker = marker,
              .inputs = {x},
              .width = layers_[x].width / size,
              .window = WindowShape{.band = {.taps = taps, .stride = taps},
                                    .bands = static_cast<int>(layers_[x].width)}});
}

int NetworkDraft::Power(int x, double exponent) {
  if (exponent == 1) return x;
  if (exponent == 0.5) return Function("<Sqrt>", x);
  if (exponent == -1 && Is(x, "<Sqrt>")) return Power(InputOf(x), -0.5);
  return Function("<Power>", x, {{"<Exponent>", static_cast<float>(exponent)}});
}

int NetworkDraft::Sum(int a, int b) {
  return Add({.marker = "<Add>", .inputs = {std::max(a, b), std::min(a, b)}});
}

/// x / sqrt(mean(x^2) + epsilon) is RMSNorm, and LayerNorm if x is y - mean(y).
std::optional<int> NetworkDraft::TryNorm(int x, int factor) {
  factor = BeforeRepeats(factor);
  if (!IsPower(factor, -0.5)) return std::nullopt;
  const Scaled variance = AsScaled(InputOf(factor));
  const int64_t size = MeanSize(variance.inner);
  if (size == 0 || variance.scale != 1 || variance.shift <= 0) return std::nullopt;
  const int squares = InputOf(variance.inner);
  if (!IsPower(squares, 2) || InputOf(squares) != x) return std::nullopt;

  DraftLayer norm{.marker = "<RmsNorm>",
                  .inputs = {x},
                  .options = {{"<Epsilon>", static_cast<float>(variance.shift)},
                              {"<Bands>", static_cast<int>(layers_[x].width / size)}},
                  .values = {{"scale", Tensor::Ones({size}, DType::kFloat32, Device::Cpu())}}};
  if (Is(x, "<Add>")) {
    const int uncentred = layers_[x].inputs[1];
    const Scaled mean = AsScaled(BeforeRepeats(InputOf(x)));
    if (mean.scale == -1 && mean.shift == 0 && MeanSize(mean.inner) == size &&
        InputOf(mean.inner) == uncentred) {
      norm.marker = "<LayerNorm>";
      norm.inputs = {uncentred};
      norm.values["bias"] = norm.values["scale"] * 0;
    }
  }
  return Add(norm);
}

/// The patterns in which `b` is the gate.
std::optional<int> NetworkDraft::TryOrderedProduct(int a, int b) {
  if (Is(b, "<Sigmoid>")) {
    const int gate = InputOf(b);
    if (gate == a) return Function("<Silu>", a);
    const int64_t half = layers_[a].width;
    if (Is(a, "<Copy>") && Is(gate, "<Copy>") && InputOf(a) == InputOf(gate) &&
        layers_[InputOf(a)].width == 2 * half && AreColumnsFrom(0, layers_[a].columns) &&
        AreColumnsFrom(half, layers_[gate].columns))
      return Add({.marker = "<Glu>", .inputs = {InputOf(a)}, .width = half});
  }
  // GELU is x / 2 * (1 + erf(x / sqrt(2))), with the half in any place.
  if (const Scaled erf = AsScaled(b); Is(erf.inner, DraftLayer::kErf) && erf.scale == erf.shift) {
    const Scaled outside = AsScaled(a);
    const Scaled inside = AsScaled(InputOf(erf.inner));
    if (outside.inner == inside.inner && outside.shift == 0 && inside.shift == 0 &&
        inside.scale > 0) {
      // A scale that x had already has been merged with the other two.
      double own_scale = inside.scale * std::numbers::sqrt2;
      if (Near(own_scale, 1)) own_scale = 1;
      const int gelu = Function("<Gelu>", ScaleAndShift(inside.inner, own_scale, 0));
      return ScaleAndShift(gelu, 2 * outside.scale * erf.scale / own_scale, 0);
    }
  }
  return TryNorm(a, b);
}

int NetworkDraft::Product(int a, int b) {
  if (a == b) return Power(a, 2);
  if (const std::optional<int> found = TryOrderedProduct(a, b)) return *found;
  if (const std::optional<int> found = TryOrderedProduct(b, a)) return *found;
  return Add({.marker = "<Multiply>", .inputs = {std::max(a, b), std::min(a, b)}});
}

int NetworkDraft::SumOverTime(int x) {
  constexpr size_t kMostFactors = 8;
  std::vector<int> factors = {x};
  for (size_t index = 0; index < factors.size() && factors.size() < kMostFactors;) {
    const DraftLayer& factor = layers_[factors[index]];
    if (factor.marker == "<Multiply>") {
      factors[index] = factor.inputs[0];
      factors.push_back(factor.inputs[1]);
    } else {
      ++index;
    }
  }
  const auto softmax = std::ranges::find_if(factors, [&](int factor) {
    return Is(Is(factor, "<Copy>") ? InputOf(factor) : factor, DraftLayer::kTimeSoftmax);
  });
  Require(softmax != factors.end() && factors.size() > 1,
          "Linnet has a mean over time, and a sum weighted by a softmax, but no plain sum");
  const int scores = Is(*softmax, "<Copy>")
                         ? Copy(InputOf(InputOf(*softmax)), layers_[*softmax].columns)
                         : InputOf(*softmax);
  factors.erase(softmax);
  int values = factors.front();
  for (size_t index = 1; index < factors.size(); ++index) values = Product(values, factors[index]);
  return Add({.marker = "<AttentivePooling>", .inputs = {scores, values}, .pooled = true});
}

}  // namespace linnet
