#pragma once

#include <cstdint>
#include <initializer_list>

namespace linnet {

/// The pointwise part of a recurrent layer. kernels/cells-inl.h has the equations.
struct Cell {
  enum class Kind : uint8_t { kTanh, kRelu, kLstm, kGru, kPeepholeLstm, kAslpGru, kNnet0Gru };

  Kind kind = Kind::kTanh;
  /// Whether the derivative ignores `state_clip`, as Kaldi's does.
  bool clip_is_transparent = false;
  // Limits on the cell state and on derivatives; 0 is none.
  float state_clip = 0;
  float state_diff_clip = 0;
  float gates_diff_clip = 0;
  float output_diff_clip = 0;

  bool operator==(const Cell&) const = default;

  /// For derivatives that have been multiplied by `factor`.
  constexpr Cell WithDiffsScaled(float factor) const {
    Cell scaled = *this;
    for (float* limit :
         {&scaled.state_diff_clip, &scaled.gates_diff_clip, &scaled.output_diff_clip})
      *limit *= factor;
    return scaled;
  }

  constexpr int NumGates() const {
    if (kind == Kind::kGru || HasTwoProducts()) return 3;
    return CarriesState() ? 4 : 1;
  }
  /// These are not one pointwise step; two-product-gru.h has their equations.
  constexpr bool HasTwoProducts() const {
    return kind == Kind::kAslpGru || kind == Kind::kNnet0Gru;
  }
  /// Whether a cell state passes from frame to frame, beside the output.
  constexpr bool CarriesState() const { return kind == Kind::kLstm || kind == Kind::kPeepholeLstm; }
  /// The GRU carries no state, but keeps a value there for its backward pass.
  constexpr bool WritesState() const { return NumGates() > 1; }
  /// Whether the recurrent product's derivative differs from the input product's.
  constexpr bool HasRecurrentDiff() const { return kind == Kind::kGru; }
};

}  // namespace linnet
