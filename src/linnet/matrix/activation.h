#pragma once

#include <cstdint>

namespace linnet {

/// A function of each element. kernels/activations-inl.h has the equations.
struct Activation {
  enum class Kind : uint8_t {
    kSigmoid,
    kTanh,
    kRelu,
    kGelu,
    kGeluByTanh,
    kSilu,
    kElu,        // a * (exp(x) - 1) below 0.
    kLeakyRelu,  // a * x below 0.
    kHardSwish,
    kClip,   // From a to b.
    kLog,    // ln(x + a).
    kSqrt,   // Of x + a.
    kPower,  // x to the power a. The exponent is whole if b is not 0, and odd if b is negative.
  };

  static Activation Power(float exponent) {
    // From here on every float is whole and even.
    constexpr float kAllEven = 0x1p24F;
    if (!(exponent > -kAllEven && exponent < kAllEven)) return {Kind::kPower, exponent, 1};
    const auto whole = static_cast<int>(exponent);
    if (static_cast<float>(whole) != exponent) return {Kind::kPower, exponent, 0};
    return {Kind::kPower, exponent, whole % 2 == 0 ? 1.0F : -1.0F};
  }

  Kind kind;
  float a = 0;
  float b = 0;
};

}  // namespace linnet
