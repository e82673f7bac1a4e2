#pragma once

#include "linnet/tensor/tensor.h"

namespace linnet::nn {

/// A way to draw a tensor's first values. A seed gives the same ones on every device.
class Init {
 public:
  static Init Constant(double value) { return {Kind::kUniform, value, value}; }
  static Init Uniform(double low, double high) { return {Kind::kUniform, low, high}; }
  static Init Gaussian(double mean, double deviation) { return {Kind::kGaussian, mean, deviation}; }
  /// Uniform within sqrt(6 / inputs), where the first axis is the outputs (He et al., 2015).
  static Init KaimingUniform() { return {Kind::kKaiming, 0, 0}; }
  /// The rows, or the columns if they are fewer, are orthogonal and of length `gain`.
  static Init Orthogonal(double gain = 1) { return {Kind::kOrthogonal, gain, 0}; }

  Tensor Draw(const Sizes& shape, uint64_t seed, DType type = DType::kFloat32,
              Device device = Device::Default()) const;

 private:
  enum class Kind : uint8_t { kUniform, kGaussian, kKaiming, kOrthogonal };

  Init(Kind kind, double a, double b) : kind_(kind), a_(a), b_(b) {}

  Kind kind_;
  double a_;
  double b_;
};

}  // namespace linnet::nn
