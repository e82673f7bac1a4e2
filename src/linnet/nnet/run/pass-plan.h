#pragma once

#include <array>
#include <vector>

#include "linnet/nnet/nnet.h"

namespace linnet {

/// Some of a network's components, as steps that each compute one value. Value 0 is the input, and
/// step i gives value i + 1. After those comes a decoder's other input, the encoder's output.
/// Components that only pass a value on make no step.
struct PassPlan {
  static constexpr int kNone = -1;

  /// How many components may join a product's last step.
  enum class Merging : uint8_t { kNothing, kActivations, kActivationsAndSums };

  struct Step {
    int component;
    int in;
    int named = kNone;
    // The epilogue.
    std::optional<Activation> activation;
    int residual = kNone;
    float scale = 1;

    std::array<int, 3> Inputs() const { return {in, named, residual}; }
  };

  /// Throws if these components use a name from before them.
  PassPlan(const Nnet& nnet, int first, int end, Merging merging);

  int EncoderValue() const { return static_cast<int>(steps.size()) + 1; }
  int NumValues() const { return EncoderValue() + 1; }

  /// For each step, one of as few buffers as can hold the values that are still needed.
  std::vector<int> AssignBuffers() const;

  std::vector<Step> steps;
  int result = 0;
};

}  // namespace linnet
