// The one loop over time, for every cell, direction and device. Rows are in a TimeOrder, and the
// input products are done beforehand. Below, C is the number of cells, G of gates, H of outputs.
#pragma once

#include "linnet/matrix/cell.h"
#include "linnet/matrix/ops/products.h"
#include "linnet/rnn/time-order.h"

namespace linnet {

/// Weights that a cell does not use are left empty, and such values have no columns.
struct LoopWeights {
  const PackedMatrix* recurrent = nullptr;   // H x GC going forward, GC x H going backward.
  const PackedMatrix* projection = nullptr;  // Optional; C x H going forward, H x C going backward.
  const PackedMatrix* candidate =
      nullptr;  // C x C, if the cell HasTwoProducts(); `recurrent` then has two gates.
  ConstMatrixView recurrent_bias;  // 1 x GC, optional.
  ConstMatrixView peepholes;       // 3 x C.
  /// With a projection: where a device may keep recurrent * projection from a forward pass to its
  /// backward pass.
  MatrixBuffer* folded = nullptr;
};

template <typename View>
struct LoopValues {
  View gates;        // rows x GC: the input products, which become the activations.
  View outputs;      // A history of width H, with the initial rows set.
  View states;       // Likewise, of width C.
  View unprojected;  // rows x C, with a projection.
};

struct LoopDiffs {
  // A history: the derivatives from above. The initial ones become the totals, as do all under a
  // projection.
  MatrixView outputs;
  MatrixView states;     // slots x C: at each sequence's end; afterwards, at its start.
  MatrixView gates;      // rows x GC, written.
  MatrixView recurrent;  // The same view, unless the cell HasRecurrentDiff().
};

/// A run of steps, and whether a backward pass will need their values. If not, `states` and
/// `unprojected` have only a row for each slot, which each step overwrites.
struct LoopSteps {
  int first;
  int end;
  bool keep;
};

/// Without a backward pass, the CPU takes the input products a run of steps at a time: enough rows
/// to pay for reading the weights, and few enough to stay in the cache.
LoopSteps StepsFrom(int first, const TimeOrder& order, bool keep, Device device);

/// `values.gates` holds the rows of these steps only.
void TimeLoopForward(const Cell& cell, const TimeOrder& order, LoopSteps steps,
                     const LoopWeights& weights, const LoopValues<MatrixView>& values,
                     MatrixBuffer& scratch);

/// As in Kaldi, `cell.output_diff_clip` spares the batch's last step.
void TimeLoopBackward(Cell cell, const TimeOrder& order, const LoopWeights& weights,
                      const LoopValues<ConstMatrixView>& values, const LoopDiffs& diffs,
                      MatrixBuffer& scratch);

}  // namespace linnet
