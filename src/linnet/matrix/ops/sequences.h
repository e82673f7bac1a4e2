// Operations that look across the frames of each sequence. Outputs must not overlap inputs.
#pragma once

#include <vector>

#include "linnet/matrix/kernels/args.h"
#include "linnet/matrix/matrix-buffer.h"
#include "linnet/matrix/sequence-layout.h"

namespace linnet {

/// out[t] = in[t + offset], where frames beyond a sequence repeat its first or last.
/// The first row of `out` belongs to the row `origin` of `in`.
void ShiftFrames(ConstMatrixView in, const SequenceLayout& layout, int offset, MatrixView out,
                 int origin = 0);
/// Adds to `in_diff`.
void ShiftFramesBackward(ConstMatrixView out_diff, const SequenceLayout& layout, int offset,
                         MatrixView in_diff);

/// Row i of a filter weighs the frame at offset first + i * step.
struct Taps {
  int first;
  int step;

  /// With these, filtering is its own backward pass.
  Taps Mirrored() const { return {-first, -step}; }
};

/// out[t] += the sum over i of filter[i] * in[t + offset i]. Frames beyond a sequence are zero.
void AddFilteredFrames(ConstMatrixView in, const SequenceLayout& layout, ConstMatrixView filter,
                       Taps taps, MatrixView out, int origin = 0);
void AddFilterGradient(ConstMatrixView in, ConstMatrixView out_diff, const SequenceLayout& layout,
                       Taps taps, MatrixView gradient);

/// A sequence's sum is multiplied by scale / (per_frame * length + constant).
struct SequenceWeight {
  double scale = 1;
  double per_frame = 1;
  double constant = 0;
};

/// Every row becomes its sequence's weighted sum. This is also its own backward pass.
void PoolSequences(ConstMatrixView in, const SequenceLayout& layout, SequenceWeight weight,
                   MatrixView out);

/// Between the frames of a batch and matrices that have one row for each of its sequences.
struct SequencePools {
  using Reduction = kernels::Reduction;
  using Spreading = kernels::Spreading;

  const SequenceLayout& frames;
  const SequenceLayout& pooled;

  /// Over each sequence's rows of a * b, or of `a` if `b` is empty.
  void Reduce(Reduction reduction, ConstMatrixView a, ConstMatrixView b, MatrixView out) const;
  /// out = in combined with its sequence's row. `in` may be `out`, and is not read for a copy or a
  /// share.
  void Spread(Spreading spreading, ConstMatrixView in, ConstMatrixView rows, MatrixView out) const;
};

/// The CTC loss. It keeps its work space between calls.
class Ctc {
 public:
  explicit Ctc(int blank = 0) : blank_(blank) {}

  int Blank() const { return blank_; }
  /// Writes each sequence's negative log likelihood to the column `losses`, and its derivative at
  /// the logits to `logits_diff`, unless that is empty. Labels that cannot fit in their frames give
  /// an infinite loss and a zero derivative.
  void Evaluate(ConstMatrixView logits, const SequenceLayout& layout,
                const std::vector<std::vector<int>>& labels, MatrixView losses,
                MatrixView logits_diff);

  /// The fewest frames that can spell these labels: a repeat needs a blank between.
  static int FramesNeeded(const std::vector<int>& labels);

 private:
  int blank_;
  MatrixBuffer log_probs_;
  MatrixBuffer labels_;
  MatrixBuffer label_starts_;
  MatrixBuffer work_starts_;
  MatrixBuffer work_;
};

}  // namespace linnet
