#pragma once

#include <array>
#include <atomic>
#include <mutex>
#include <optional>
#include <unordered_map>
#include <vector>

#include "linnet/matrix/products.h"

namespace linnet {

/// A learned matrix or vector, with packed copies that follow its changes. Many threads may read
/// one at once.
class Parameter {
 public:
  Parameter() = default;
  Parameter(const Parameter& other) : value_(other.value_) {}
  Parameter& operator=(const Parameter& other) {
    if (this != &other) Reset(other.value_);
    return *this;
  }
  ~Parameter() = default;

  bool Empty() const { return Value().Empty(); }
  ConstMatrixView Value() const { return value_; }
  /// For one change, to be made before the parameter is used again.
  MatrixView Edit() {
    ++version_;
    return value_;
  }
  void Reset(MatrixBuffer value) {
    ++version_;
    value_ = std::move(value);
  }

  /// For in * value^T, the forward pass of a layer whose rows are its outputs.
  const PackedMatrix& Transposed() const { return Packed(Transpose::kYes); }
  /// For out_diff * value.
  const PackedMatrix& Plain() const { return Packed(Transpose::kNo); }

 private:
  struct Cache {
    PackedMatrix matrix;
    std::atomic<uint64_t> version = 0;
  };

  const PackedMatrix& Packed(Transpose transpose) const;

  MatrixBuffer value_;
  uint64_t version_ = 1;
  mutable std::mutex mutex_;
  mutable std::array<Cache, 2> caches_;
};

/// The gradients of some parameters, in one buffer. Backward passes add to them.
class Gradients {
 public:
  Gradients() = default;
  /// All zeros, with the parameters' type and device.
  explicit Gradients(const std::vector<const Parameter*>& parameters);

  /// Nothing if the parameter is not among them.
  std::optional<MatrixView> Of(const Parameter& parameter);
  /// All of them, and some zeros between.
  MatrixView All() { return buffer_; }

 private:
  MatrixBuffer buffer_;
  std::unordered_map<const Parameter*, int64_t> offsets_;
};

/// Adds the gradients of out = in * weights^T + bias, for those that `gradients` holds.
void AddAffineGradients(ConstMatrixView in, ConstMatrixView out_diff, const Parameter& weights,
                        const Parameter& bias, Gradients& gradients);

}  // namespace linnet
