// Highway includes this file again for each target.
#include "linnet/matrix/cpu/gemm-format.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "linnet/matrix/cpu/gemm-format.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#undef LINNET_HAS_LOW_PRECISION
#define LINNET_HAS_LOW_PRECISION \
  (HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2 || HWY_ARCH_ARM_A64 || HWY_ARCH_WASM)

HWY_BEFORE_NAMESPACE();
namespace linnet::cpu::HWY_NAMESPACE {
namespace {

// clang-format off
#include "linnet/matrix/cpu/simd-inl.h"
#include "linnet/matrix/cpu/gemm-tiles-inl.h"
#include "linnet/matrix/cpu/gemm-layout-inl.h"
// clang-format on

template <typename Arithmetic>
constexpr GemmFormat Format(int group, decltype(GemmFormat::prepare_rows) prepare_rows,
                            decltype(GemmFormat::pack_panel) pack_panel) {
  using T = typename Arithmetic::Scalar;
  return {.element_size = sizeof(T),
          .lanes = Simd<T>::kLanes,
          .panel_width = kPanelVectors * Simd<T>::kLanes,
          .tile_rows = Arithmetic::kRows,
          .group = group,
          .row_words_per_step = Arithmetic::kParts,
          .trailer = Arithmetic::kScaled ? 2 : 0,
          .prepare_rows = prepare_rows,
          .pack_panel = pack_panel,
          .multiply = MultiplyAnyTile<Arithmetic>};
}

constexpr auto kFormats = [] {
  std::array<GemmFormat, static_cast<int>(Encoding::kInt8) + 1> formats{};
  const auto of = [&](Encoding encoding) -> GemmFormat& {
    return formats[static_cast<int>(encoding)];
  };
  of(Encoding::kFloat) =
      Format<FloatArithmetic<float>>(1, PrepareFloatRows<float>, PackFloatPanel<float>);
#ifndef LINNET_RUNTIME
  of(Encoding::kDouble) =
      Format<FloatArithmetic<double>>(1, PrepareFloatRows<double>, PackFloatPanel<double>);
#endif
#if LINNET_HAS_LOW_PRECISION && !HWY_ARCH_WASM
  GemmFormat& widened = of(Encoding::kBf16Widened);
  widened = Format<WidenedArithmetic>(2, PrepareEncodedRows<RoundToBf16>, PackBf16Panel);
  widened.widen_panel = WidenPanel;
  widened.multiply_widened = of(Encoding::kFloat).multiply;
#endif
#if LINNET_HAS_LOW_PRECISION
  of(Encoding::kInt8) = Format<Int8Arithmetic>(4, PrepareEncodedRows<EncodeInt8Inputs>,
                                               PackEncodedPanel<EncodeInt8Weights, 4, 2>);
#endif
#if HWY_TARGET == HWY_AVX3
  of(Encoding::kBf16Dot) = Format<Bf16Arithmetic>(2, PrepareEncodedRows<EncodeBf16>, PackBf16Panel);
#endif
  return formats;
}();

const GemmFormat& FormatOf(Encoding encoding) { return kFormats[static_cast<int>(encoding)]; }

}  // namespace
}  // namespace linnet::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace linnet::cpu {

const GemmFormat& GemmFormatFor(Target target, Encoding encoding) {
  return LINNET_FOR_TARGET(target, FormatOf)(encoding);
}

}  // namespace linnet::cpu
#endif
