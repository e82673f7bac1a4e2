#pragma once

#include "linnet/matrix/cuda/shared-kernels.cuh"

namespace linnet::cuda {

/// One cell of one sequence in the time loop: its state, and its traffic with global memory.
template <int kGates, bool kBackward>
class Lane {
 public:
  /// The values of a frame: the gates; going backward also the output's derivative, and unless the
  /// cell is a plain one, its state and what it continued from.
  static constexpr int kLoaded = !kBackward ? kGates : kGates == 1 ? 2 : kGates + 3;

  __device__ Lane(const LoopCall& call, int slot, int unit)
      : call_(call), slot_(slot), unit_(unit), length_(call.lengths[slot]) {
    for (int k = 0; k < 3 && kIsLstm; ++k) u_.peephole[k] = OrZero(call.peepholes, k);
    if constexpr (kBackward) {
      if (kIsLstm) u_.state_diff = *At(call.states_diff, slot);
    } else {
      for (int k = 0; k < kGates; ++k) bias_[k] = OrZero(call.bias, k);
      if (kIsLstm) u_.state = *At(call.states, RowAt(-1));
      if (kIsGru) out_ = *At(call.outputs, RowAt(-1));
    }
  }

  __device__ bool RunsAt(int t) const { return static_cast<unsigned>(t) < length_; }

  /// Calls `fetch(k, address)` for each value of frame t.
  __device__ void ListFrame(int t, auto fetch) const {
    const int row = RowAt(t);
    for (int k = 0; k < kGates; ++k) fetch(k, At(call_.gates, row, kGates, k));
    if constexpr (kBackward) fetch(kGates, At(call_.outputs_diff, row));
    if constexpr (kBackward && kGates > 1) {
      fetch(kGates + 1, At(call_.states, row));
      fetch(kGates + 2, At(kIsGru ? call_.outputs : call_.states, RowAt(t - 1)));
    }
  }

  /// Returns the output.
  __device__ float Forward(const float* frame, const float* products) {
    for (int k = 0; k < kGates; ++k) {
      u_.gate[k] = frame[k];
      u_.recurrent[k] = products[k] + bias_[k];
    }
    u_.previous_output = out_;
    u_.previous_state = u_.state;
    return out_ = WithEquations<kGates>(
               call_.cell, [&](auto equations) { return equations.Forward(call_.cell, u_); });
  }

  /// `product` is what the next frame's gates pass back to this output.
  __device__ void Backward(int t, const float* frame, float product) {
    for (int k = 0; k < kGates; ++k) u_.gate[k] = frame[k];
    if constexpr (kGates > 1) {
      u_.state = frame[kGates + 1];
      u_.previous_output = u_.previous_state = frame[kGates + 2];
    }
    Cell cell = call_.cell;
    if (t == call_.steps - 1) cell.output_diff_clip = 0;
    const float diff = frame[kGates] + FromNextFrame(product);
    WithEquations<kGates>(cell, [&](auto equations) { equations.Backward(cell, diff, u_); });
  }

  __device__ float RecurrentDiff(int gate) const {
    return kIsGru ? u_.recurrent_diff[gate] : u_.gate_diff[gate];
  }

  __device__ void Store(int t) const {
    const int row = RowAt(t);
    if constexpr (kBackward) {
      for (int k = 0; k < kGates; ++k) *At(call_.gates_diff, row, kGates, k) = u_.gate_diff[k];
      for (int k = 0; k < kGates && kIsGru; ++k)
        *At(call_.recurrent_diff, row, kGates, k) = u_.recurrent_diff[k];
    } else {
      *At(call_.outputs, row) = out_;
      if (!call_.keep) return;
      for (int k = 0; k < kGates; ++k) *At(call_.gates, row, kGates, k) = u_.gate[k];
      if (kGates > 1) *At(call_.states, row) = u_.state;
    }
  }

  /// After the last step.
  __device__ void StoreState() const {
    if (kIsLstm && kBackward) *At(call_.states_diff, slot_) = u_.state_diff;
    if (kIsLstm && !call_.keep) *At(call_.states, RowAt(-1)) = u_.state;
  }

  __device__ void AddInitialOutputDiff(float product) const {
    *At(call_.outputs_diff, RowAt(-1)) += FromNextFrame(product);
  }

 private:
  static constexpr bool kIsGru = kGates == 3;
  static constexpr bool kIsLstm = kGates == 4;

  __device__ int RowAt(int t) const { return __ldg(call_.rows_before + t) + slot_; }

  /// In 32 bits, which takes a third of the instructions.
  template <typename V>
  __device__ V* At(V* base, int row, int blocks = 1, int block = 0) const {
    return base + ((row * blocks + block) * call_.cells + unit_);
  }
  __device__ float OrZero(const float* values, int row) const {
    return values != nullptr ? *At(values, row) : 0;
  }
  __device__ float FromNextFrame(float product) const {
    return kIsGru ? product + u_.previous_output_diff : product;
  }

  const LoopCall& call_;
  const int slot_;
  const int unit_;
  const unsigned length_;
  Unit<float> u_{};
  float bias_[kGates] = {};
  float out_ = 0;
};

}  // namespace linnet::cuda
