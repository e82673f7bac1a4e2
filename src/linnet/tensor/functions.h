// Functions of tensors, all with gradients where their result is floating point.
#pragma once

#include <string_view>

#include "linnet/tensor/tensor.h"

namespace linnet {

Tensor Cat(const std::vector<Tensor>& tensors, int axis = 0);
Tensor Stack(const std::vector<Tensor>& tensors, int axis = 0);
/// Adds a last axis of int64 zeros, with a 1 at each class.
Tensor OneHot(const Tensor& classes, int64_t count);
/// Stretches the last axis to `size`, by PyTorch's linear interpolation.
Tensor UpsampleLinear(const Tensor& x, int64_t size, bool align_corners = false);
/// Zeroes each element with probability `rate`, and scales up the rest.
Tensor Dropout(const Tensor& x, double rate, uint64_t seed);

/// Multiplies the last two axes, and broadcasts the others. `b` may be packed.
Tensor Matmul(const Tensor& a, const Tensor& b);
/// Such as "ij,jk->ik". Without an arrow, the result has the letters that come once, sorted.
Tensor Einsum(std::string_view equation, const std::vector<Tensor>& operands);

/// Sequences of several lengths, without padding.
struct PackedSequence {
  Tensor data;  // (frames of all sequences, one after another; features...)
  std::vector<int> lengths;
};

/// From (frames, batch, features...). The lengths may come in any order.
PackedSequence Pack(const Tensor& padded, const std::vector<int>& lengths,
                    bool batch_first = false);
/// Pads with zeros, to the longest.
Tensor Unpack(const PackedSequence& packed, bool batch_first = false);

enum class Reduction : uint8_t { kMean, kSum, kNone };

struct NllOptions {
  Tensor weights;  // Of each class; undefined for ones. The mean is over the targets' weights.
  int64_t ignore_index = -100;
  Reduction reduction = Reduction::kMean;
};

/// Classes are the last axis of `log_probs`, and `targets` has the others.
Tensor NllLoss(const Tensor& log_probs, const Tensor& targets, const NllOptions& options = {});
/// Each sequence's loss, with class 0 as the blank. It is infinite if the labels cannot fit.
Tensor CtcLosses(const PackedSequence& logits, const std::vector<std::vector<int>>& labels);

/// For loss scaling: multiplies the gradient in place, and sets `flag` to 1 if it is not finite.
void UnscaleAndCheck(Tensor gradient, const Tensor& flag, double inverse_scale);

}  // namespace linnet
