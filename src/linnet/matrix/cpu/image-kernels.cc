// Highway includes this file again for each target.
#include "linnet/matrix/cpu/image-kernels.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "linnet/matrix/cpu/image-kernels.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace linnet::cpu::HWY_NAMESPACE {
namespace {

#include "linnet/matrix/cpu/simd-inl.h"

using Floats = Simd<float>;
constexpr int kLanes = Floats::kLanes;
// With a row of a panel and one input, these fill 16 registers.
constexpr int kMostSums = 12;

/// A ReLU, which keeps NaN, if `floor` is zero. No change if it is minus infinity.
HWY_INLINE Floats AtLeast(Floats x, Floats floor) { return Select(x < floor, floor, x); }
HWY_INLINE Floats FloorFor(bool rectifies) { return Floats(rectifies ? 0 : -HUGE_VALF); }

/// Of kRows from `row` on, and the panel that starts at `col`.
template <int kRows, int kVectors>
void MultiplyRows(const SegmentProduct& given, int row, int col) {
  const SegmentProduct product = given;  // A copy, so that no store can change it.
  Floats sums[kRows][kVectors];
#pragma GCC unroll 3
  for (int v = 0; v < kVectors; ++v) {
    const int first = col + v * kLanes;
    const bool has_bias = product.bias != nullptr && first < product.cols;
    const Floats bias = has_bias ? LoadUpTo(product.bias + first, product.cols - first) : Floats(0);
#pragma GCC unroll 6
    for (int r = 0; r < kRows; ++r) sums[r][v] = bias;
  }

  const float* panel = product.weights + int64_t{col} * product.segments * product.depth;
  for (int segment = 0; segment < product.segments; ++segment) {
    const float* in = product.in + row * product.row_stride + segment * product.segment_stride;
    for (const float* const end = in + product.depth; in != end; ++in, panel += kVectors * kLanes) {
      Floats weights[kVectors];
#pragma GCC unroll 3
      for (int v = 0; v < kVectors; ++v) weights[v] = LoadUpTo(panel + v * kLanes, kLanes);
#pragma GCC unroll 6
      for (int r = 0; r < kRows; ++r) {
        const Floats value(in[r * product.row_stride]);
#pragma GCC unroll 3
        for (int v = 0; v < kVectors; ++v) sums[r][v] = MulAdd(value, weights[v], sums[r][v]);
      }
    }
  }

  const Floats floor = FloorFor(product.rectifies);
  float* const out = product.out + int64_t{row} * product.cols + col;
#pragma GCC unroll 3
  for (int v = 0; v < kVectors; ++v) {
    const int left = product.cols - col - v * kLanes;
#pragma GCC unroll 6
    for (int r = 0; r < kRows; ++r) {
      if (left > 0)
        StoreUpTo(AtLeast(sums[r][v], floor), out + int64_t{r} * product.cols + v * kLanes, left);
    }
  }
}

template <int kVectors, int... kFewerRows>
void MultiplyPanels(const SegmentProduct& product,
                    std::integer_sequence<int, kFewerRows...> /*all*/) {
  static constexpr std::array kByHeight = {&MultiplyRows<kFewerRows + 1, kVectors>...};
  // Groups of rows are of even height: a short one could not hide the latency of its sums.
  const int groups = (product.rows - 1) / static_cast<int>(kByHeight.size()) + 1;
  const int height = product.rows / groups;
  const int taller = product.rows % groups;
  for (int col = 0; col < product.cols; col += kVectors * kLanes) {
    for (int group = 0, row = 0; group < groups; ++group) {
      const int rows = height + (group < taller ? 1 : 0);
      kByHeight[rows - 1](product, row, col);
      row += rows;
    }
  }
}

void Multiply(const SegmentProduct& product) {
  if (product.panel_vectors == 2) {
    MultiplyPanels<2>(product, std::make_integer_sequence<int, kMostSums / 2>());
  } else {
    MultiplyPanels<3>(product, std::make_integer_sequence<int, kMostSums / 3>());
  }
}

// Both transforms interpolate at 0, 1, -1, 2, -2 and infinity, as the filters' does.

void ToComponents(const WinogradFrame& given, const float* in, int padding, float* out) {
  const WinogradFrame frame = given;
  for (int tile = 0; tile < frame.tiles; ++tile, out += frame.channels) {
    const int first_band = tile * kWinogradBands - padding;
    for (int channel = 0; channel < frame.channels; channel += kLanes) {
      const int left = frame.channels - channel;
      Floats x[kWinogradComponents];
#pragma GCC unroll 6
      for (int index = 0; index < kWinogradComponents; ++index) {
        const int64_t band = first_band + index;
        const bool is_inside = band >= 0 && band < frame.bands;
        x[index] = is_inside ? LoadUpTo(in + band * frame.channels + channel, left) : Floats(0);
      }
      const Floats even_at_1 = MulAdd(Floats(-4), x[2], x[4]);
      const Floats odd_at_1 = MulAdd(Floats(-4), x[1], x[3]);
      const Floats even_at_2 = x[4] - x[2];
      const Floats odd_at_2 = (x[3] - x[1]) * 2;
      const Floats components[] = {MulAdd(Floats(4), x[0], even_at_1 - x[2]),
                                   even_at_1 + odd_at_1,
                                   even_at_1 - odd_at_1,
                                   even_at_2 + odd_at_2,
                                   even_at_2 - odd_at_2,
                                   MulAdd(Floats(-4), x[3], x[5]) - odd_at_1};
#pragma GCC unroll 6
      for (int index = 0; index < kWinogradComponents; ++index)
        StoreUpTo(components[index], out + index * frame.component_stride + channel, left);
    }
  }
}

void FromComponents(const WinogradFrame& given, const float* in, const float* bias, bool rectifies,
                    float* out) {
  const WinogradFrame frame = given;
  const Floats floor = FloorFor(rectifies);
  for (int tile = 0; tile < frame.tiles; ++tile, in += frame.channels) {
    for (int channel = 0; channel < frame.channels; channel += kLanes) {
      const int left = frame.channels - channel;
      Floats m[kWinogradComponents];
#pragma GCC unroll 6
      for (int index = 0; index < kWinogradComponents; ++index)
        m[index] = LoadUpTo(in + index * frame.component_stride + channel, left);
      const Floats shift = LoadUpTo(bias + channel, left);
      const Floats even_at_1 = m[1] + m[2] + shift;
      const Floats odd_at_1 = m[1] - m[2] + shift;
      const Floats even_at_2 = m[3] + m[4];
      const Floats odd_at_2 = m[3] - m[4];
      const Floats outputs[] = {m[0] + even_at_1 + even_at_2, MulAdd(Floats(2), odd_at_2, odd_at_1),
                                MulAdd(Floats(4), even_at_2, even_at_1),
                                MulAdd(Floats(8), odd_at_2, odd_at_1) + m[5]};
#pragma GCC unroll 4
      for (int index = 0; index < kWinogradBands; ++index) {
        const int64_t band = tile * kWinogradBands + index;
        if (band < frame.bands)
          StoreUpTo(AtLeast(outputs[index], floor), out + band * frame.channels + channel, left);
      }
    }
  }
}

constexpr ImageKernels kKernels{kLanes, Multiply, ToComponents, FromComponents};

}  // namespace
}  // namespace linnet::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace linnet::cpu {

const ImageKernels& ImageKernelsFor(Target target) { return LINNET_FOR_TARGET(target, kKernels); }

}  // namespace linnet::cpu
#endif
