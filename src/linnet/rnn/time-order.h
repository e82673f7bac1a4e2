#pragma once

#include <vector>

#include "linnet/matrix/ops/gather.h"
#include "linnet/matrix/sequence-layout.h"

namespace linnet {

enum class Direction : uint8_t { kForward, kBackward };

/// A batch's rows in the order that the time loop visits them.
///
/// Sequences take slots, longest first. Step t holds the t-th frame (counted from the end, going
/// backward) of each one that is still running. So a step's rows are adjacent, and its sequences
/// are the first of the step before. A *history* has a row for each slot's initial value, followed
/// by the steps' rows.
class TimeOrder {
 public:
  TimeOrder(const SequenceLayout& layout, Direction direction, Device device);
  /// Built on first use, and shared by copies of the layout.
  static const TimeOrder& Of(const SequenceLayout& layout, Direction direction, Device device);

  int NumSlots() const { return starts_[1]; }
  int NumRows() const { return starts_.back() - NumSlots(); }
  int NumSteps() const { return static_cast<int>(starts_.size()) - 2; }
  /// The sequences that run at this step.
  int Width(int step) const { return starts_[step + 2] - starts_[step + 1]; }

  /// The rows that come before this step, which may be NumSteps().
  int RowsBefore(int step) const { return starts_[step + 1] - NumSlots(); }

  /// Whether each stream is one frame, so that the batch's rows are the streams.
  bool IsOneFrameEach() const {
    return NumSteps() == 1 && NumRows() == NumSlots() &&
           NumRows() == streams_from_initial.NumRows();
  }
  /// The first slot of a share, if the slots are cut into `shares` with about as many rows each.
  int FirstSlotOf(int share, int shares) const;

  template <typename View>
  View Step(View rows, int step) const {
    return rows.Rows(RowsBefore(step), Width(step));
  }
  template <typename View>
  View Initial(View history) const {
    return history.Rows(0, NumSlots());
  }
  template <typename View>
  View Steps(View history) const {
    return history.Rows(NumSlots(), NumRows());
  }
  /// The rows of a history that this step continues from.
  template <typename View>
  View Before(View history, int step) const {
    return history.Rows(starts_[step], Width(step));
  }

  RowMap from_batch;
  RowMap to_batch;
  RowMap previous;  // From a history, each row's predecessor.

  // Between slots or histories and matrices with one row of state for each stream.
  RowMap initial_from_streams;
  RowMap streams_from_initial;
  RowMap streams_from_history;  // Each stream's final value.
  RowMap history_from_streams;
  RowMap streams_from_final;
  RowMap final_from_streams;  // To the slot that ends each stream.

  // Only on a device with RecurrentKernels.
  RowMap next;            // For each row of a history, the step's row that continues from it.
  MatrixBuffer schedule;  // Of int32: RowsBefore each step from -1 on, then each slot's length.

 private:
  std::vector<int> starts_;  // In a history: the initial rows, each step, the end.
  std::vector<int> rows_before_slot_;
};

}  // namespace linnet
