// The arguments of each kernel. A kernel does one row's work, and is written once, in the -inl.h
// file of its family, for Highway vectors and CUDA threads alike.
#pragma once

#include <cstdint>

#include "linnet/matrix/activation.h"
#include "linnet/matrix/cell.h"
#include "linnet/matrix/dtype.h"

namespace linnet::kernels {

/// A matrix of the call's element type. A stride of 0 repeats one row; null data means absent.
template <typename Void>
struct Operand {
  Void* data = nullptr;
  int64_t stride = 0;
};
using In = Operand<const void>;
using Out = Operand<void>;

/// Marks a kernel whose threads work together on a row, through sums, maxima or Sync().
struct Cooperative {};

// ---- pointwise-inl.h ----

enum class Function : uint8_t {
  kScaleAndShift,
  kAddScaled,
  kMultiply,
  kAddProduct,
  kClip,
  kLog,
  kSigmoid,
  kSigmoidBackward,
  kTanh,
  kTanhBackward,
  kRelu,
  kReluBackward,
  kDivide,
  kExp,
  kSqrt,
};

template <Function kFunction>
struct Pointwise {
  In a, b;
  Out out;
  double alpha, beta;
};

struct Dropout {
  In in;
  Out out;
  uint64_t seed;
  double rate;
};

struct Sample {
  In means;
  Out out;
  uint64_t seed;
  bool gaussian;
};

struct ScaleRows {
  In in, scales;
  Out out;
  bool add;
};

struct AddColumnDots {
  In a, b;  // Without `b`, the sums of `a`.
  Out out;
  int rows;
};

// ---- activations-inl.h ----

struct ActivationForward {
  In in;
  Out out;
  Activation activation;
};

struct ActivationBackward {
  In in, out, out_diff;
  Out in_diff;
  Activation activation;
};

// ---- rows-inl.h ----

struct Softmax : Cooperative {
  In in;
  Out out;
  bool log;
};

struct SoftmaxBackward : Cooperative {
  In out, out_diff;
  Out in_diff;
  bool log;
};

/// out = (in - mean) / sqrt(weight * sum of squares + epsilon); the mean is 0 unless centred.
struct Normalize : Cooperative {
  In in;
  Out out, scales;
  bool centre;
  double weight, epsilon;
  In gain, bias;  // Rows that may be absent.
  Out result;     // `out` times the gain, plus the bias.
};

struct NormalizeBackward : Cooperative {
  In out, scales, out_diff;
  Out in_diff;
  bool centre;
  double weight;
  In gain;  // A row that may be absent.
};

struct RowDots : Cooperative {
  In a, b;
  Out out;
};

struct ArgMax : Cooperative {
  In in;
  int32_t* out;
};

// ---- gather-inl.h ----

struct GatherRows {
  In in;
  const int32_t* rows;
  Out out;
  bool add;
};

/// Column j takes the columns members[starts[j]] to members[starts[j + 1] - 1].
struct Groups {
  const int32_t* starts;
  const int32_t* members;
};

struct PoolColumns {
  In in;
  Groups groups;
  Out out;
  bool maximum;
  double scale;
};

struct MaxColumnsBackward {
  In in, out, out_diff;
  Groups inverse;
  Out in_diff;
};

/// Positions in a matrix, as pairs of row and column.
struct PickEntries {
  In matrix;
  const int32_t* positions;
  Out values;
};

struct AddToEntries {
  In values;
  const int32_t* positions;
  Out matrix;
};

// ---- sequences-inl.h ----

struct Sequences {
  const int32_t* starts;  // The first row of each sequence, then the number of rows.
  const int32_t* of_row;
};

struct ShiftFrames {
  In in;
  Sequences sequences;
  int origin;  // The row of `in` that the first row of `out` belongs to.
  int offset;
  Out out;
};

struct ShiftFramesBackward {
  In out_diff;
  Sequences sequences;
  int offset;
  Out in_diff;
};

/// Tap i reads the frame at offset first + i * step.
struct FilterFrames {
  In in, filter;
  Sequences sequences;
  int origin, taps, first, step;
  Out out;
};

/// Its rows are the taps.
struct FilterGradient {
  In in, out_diff;
  Sequences sequences;
  int frames, first, step;
  Out gradient;
};

struct PoolSequences {
  In in;
  Sequences sequences;
  double scale, per_frame, constant;
  Out out;
};

enum class Reduction : uint8_t { kSum, kMean, kMax };

/// Its rows are those of `pooled`, one for each sequence that has any. It takes a * b, or `a`
/// alone.
struct ReduceSequences {
  In a, b;
  Sequences frames, pooled;
  Reduction reduction;
  Out out;
};

enum class Spreading : uint8_t { kCopy, kShare, kAdd, kSubtract, kMultiply };

/// Each row of `in` meets its sequence's row of `rows`. kShare divides that among the frames.
struct SpreadRows {
  In in, rows;
  Sequences frames, pooled;
  Spreading spreading;
  Out out;
};

// ---- windows-inl.h ----

/// Tap i of output t reads position first + t * stride + i * dilation.
struct WindowAxis {
  int taps, stride, dilation, first;
};

/// Its matrices have a row for each *place*, which is a band of a frame, and a column for each
/// channel. Taps are numbered by time, then band.
struct Windows {
  Sequences in, out;
  WindowAxis time, band;
  int in_bands, out_bands;
};

/// Sets each window's taps side by side, from the output's place `first` on.
struct GatherWindows {
  In in;
  Windows windows;
  int first;
  Out patches;
};

enum class WindowWork : uint8_t { kGather, kFilter, kMax, kMean, kMeanInside };

struct ReduceWindows {
  In in, filter, bias;
  Windows windows;
  WindowWork work;
  Out out;
  Out notes;  // May be absent. For kMax, each winning tap; for a mean, a column of 1 / taps.
};

/// Its rows are the input's places.
struct WindowsBackward {
  In out_diff, filter, notes;
  Windows windows;
  WindowWork work;
  Out in_diff;
};

inline constexpr int kPlacesPerPart = 16;

/// Each row is the gradient of all taps, over kPlacesPerPart of the output's places.
struct WindowFilterGradient {
  In in, out_diff;
  Windows windows;
  int places;
  Out parts;
};

// ---- attention-inl.h ----

/// Between a batch's rows, with their heads side by side, and a stack that has `height` rows for
/// each head of each sequence, padded with zeros. Its rows are `height` for each sequence.
struct MoveHeads {
  In from;
  Out to;
  bool to_stack;
  const int32_t* starts;  // From the first of these sequences on.
  int heads, height;
  double scale;
  In rotations;  // May be absent. For each position, cosines and then sines.
  int origin;    // The position of a sequence's first row.
};

/// A softmax in place over the keys that a query may see. The others become zero. Its rows are
/// `queries` for each slice, which is one head of one sequence.
struct MaskedSoftmax : Cooperative {
  Out scores;
  const int32_t* starts;  // Of the keys' sequences.
  int heads, first_slice, queries;
  int first_query, first_key;  // As positions in the sequence.
  int past, future;
};

// ---- cells-inl.h ----

struct CellForward {
  Cell cell;
  Out gates;  // The input products arrive here, and the activations replace them.
  In recurrent, peepholes, previous_output, previous_state;
  Out state, output;
};

struct CellBackward {
  Cell cell;
  In gates, peepholes, previous_output, previous_state, state, output_diff;
  Out state_diff, previous_output_diff, gates_diff, recurrent_diff;
};

// ---- losses-inl.h ----

/// Row r has the targets from starts[r] up to starts[r + 1].
struct CrossEntropy : Cooperative {
  In in;
  bool logits;
  const int32_t *starts, *classes, *best_classes;
  In row_weights, target_weights;
  Out results, diff;
};

struct AddRowSums : Cooperative {
  In in;
  double* sums;
};

// ---- ctc-inl.h ----

/// Its rows are sequences, and its columns classes.
struct Ctc : Cooperative {
  In log_probs;
  const int32_t* frame_starts;
  const int32_t* label_starts;
  const int32_t* labels;
  const int32_t* work_starts;  // In units of kCtcWorkUnit elements.
  Out work, losses, logits_diff;
  int blank;
};
inline constexpr int kCtcWorkUnit = 64;
/// Impossible states on each side of a row of the lattice, so that neighbours can always be read.
inline constexpr int kCtcMargin = 2;
/// Rows of the lattice besides one for each frame.
inline constexpr int kCtcSpareRows = 5;

// ---- elements-inl.h ----

inline constexpr int kMostAxes = 8;

enum class ElementFunction : uint8_t {
  kCopy,
  kAdd,
  kSubtract,
  kMultiply,
  kLess,
  kLessOrEqual,
  kEqual,
  kNotEqual,
  kSelect,  // a ? b : c
  kRound,
  kPower,
};

/// An array of any type, whatever the call's is. Strides count bytes.
struct Elements {
  char* data;
  DType type;
  int64_t strides[kMostAxes];
};

/// Its columns are the last axis, and its rows all the others.
struct MapElements {
  ElementFunction function;
  bool integral;  // Whether to compute in int64, not in double.
  int axes;
  int sizes[kMostAxes];
  Elements out, in[3];
};

/// Each of the call's columns is a run of `length` adjacent elements.
struct ReduceElements {
  bool arg_max;  // Otherwise the sum, of integers.
  const char* in;
  DType type;
  int length;
  int64_t* out;
};

// ---- updates-inl.h ----

/// What a look at the whole gradient has decided, on the device.
struct Verdict {
  double gradient_scale;
  double skips;  // 1 if the gradient is not finite.
  // Since they were last read:
  double skipped_steps;
  double last_bad_norm;
};

struct JudgeGradient : Cooperative {
  In squares;
  Verdict* verdict;
  double gradient_scale, max_norm;
};

struct AdamUpdate {
  Out value, mean, square, gradient;
  double gradient_scale, beta1, beta2, step, square_correction, epsilon, decay;
  const Verdict* verdict;  // If there is one, it has the gradient's scale.
  bool clears;
};

struct MomentumUpdate {
  Out value, velocity, gradient;
  double gradient_scale, momentum, clip, step, decay, l1, l1_step;
  const Verdict* verdict;
  bool clears;
};

struct LimitRowNorms : Cooperative {
  Out value;
  double limit;
};

}  // namespace linnet::kernels
