#pragma once

#include <type_traits>

#include "linnet/matrix/kernels/args.h"

namespace linnet::kernels {

template <typename... Kernels>
struct List {
  static constexpr int kSize = sizeof...(Kernels);
  template <typename Kernel>
  static constexpr bool kHas = (std::is_same_v<Kernel, Kernels> || ...);

  template <typename Kernel>
    requires(kHas<Kernel>)
  static constexpr int IndexOf() {
    int index = 0;
    (void)((std::is_same_v<Kernel, Kernels> || (++index, false)) || ...);
    return index;
  }
};

/// Each back end builds its table of entry points from this list.
using All = List<
    Pointwise<Function::kScaleAndShift>, Pointwise<Function::kAddScaled>,
    Pointwise<Function::kMultiply>, Pointwise<Function::kAddProduct>, Pointwise<Function::kClip>,
    Pointwise<Function::kLog>, Pointwise<Function::kSigmoid>, Pointwise<Function::kSigmoidBackward>,
    Pointwise<Function::kTanh>, Pointwise<Function::kTanhBackward>, Pointwise<Function::kRelu>,
    Pointwise<Function::kReluBackward>, Pointwise<Function::kDivide>, Pointwise<Function::kExp>,
    Pointwise<Function::kSqrt>, Dropout, Sample, ScaleRows, AddColumnDots, Softmax, SoftmaxBackward,
    Normalize, NormalizeBackward, RowDots, ArgMax, GatherRows, PoolColumns, MaxColumnsBackward,
    PickEntries, AddToEntries, ShiftFrames, ShiftFramesBackward, FilterFrames, FilterGradient,
    PoolSequences, ReduceSequences, SpreadRows, ActivationForward, ActivationBackward,
    GatherWindows, ReduceWindows, WindowsBackward, WindowFilterGradient, MoveHeads, MaskedSoftmax,
    CellForward, CellBackward, CrossEntropy, AddRowSums, Ctc, JudgeGradient, AdamUpdate,
    MomentumUpdate, LimitRowNorms, MapElements, ReduceElements>;

/// No forward pass needs these, so the runtime library leaves them out.
using ForTraining =
    List<SoftmaxBackward, NormalizeBackward, MaxColumnsBackward, ShiftFramesBackward,
         FilterGradient, ActivationBackward, WindowsBackward, WindowFilterGradient, CellBackward,
         CrossEntropy, AddRowSums, Ctc, JudgeGradient, AdamUpdate, MomentumUpdate, LimitRowNorms,
         MapElements, ReduceElements>;

}  // namespace linnet::kernels
