#include "linnet/rnn/time-order.h"

#include <algorithm>
#include <numeric>

#include "linnet/matrix/backend.h"

namespace linnet {
namespace {

std::vector<int> Inverse(const std::vector<int>& sources, int input_rows) {
  std::vector<int> inverse(input_rows, -1);
  for (int row = 0; row < std::ssize(sources); ++row) inverse[sources[row]] = row;
  return inverse;
}

/// A layout keeps one table of each type.
template <Direction kDirection>
struct DirectedOrder : TimeOrder {
  DirectedOrder(const SequenceLayout& layout, Device device)
      : TimeOrder(layout, kDirection, device) {}
};

}  // namespace

const TimeOrder& TimeOrder::Of(const SequenceLayout& layout, Direction direction, Device device) {
  if (direction == Direction::kForward)
    return layout.TableOf<DirectedOrder<Direction::kForward>>(device);
  return layout.TableOf<DirectedOrder<Direction::kBackward>>(device);
}

TimeOrder::TimeOrder(const SequenceLayout& layout, Direction direction, Device device) {
  const bool forward = direction == Direction::kForward;
  std::vector<SequenceLayout::Sequence> sequences = layout.Sequences();
  if (!forward) std::ranges::reverse(sequences);
  const auto slots = static_cast<int>(sequences.size());
  std::vector<int> by_length(slots);
  std::iota(by_length.begin(), by_length.end(), 0);
  std::ranges::stable_sort(by_length, std::greater(),
                           [&](int index) { return sequences[index].length; });

  rows_before_slot_ = {0};
  for (const int index : by_length)
    rows_before_slot_.push_back(rows_before_slot_.back() + sequences[index].length);

  const int rows = layout.NumRows();
  std::vector<int> batch_rows;
  std::vector<int> predecessors;
  starts_ = {0, slots};
  for (int step = 0; std::ssize(batch_rows) < rows; ++step) {
    for (int slot = 0; slot < slots && sequences[by_length[slot]].length > step; ++slot) {
      const auto& sequence = sequences[by_length[slot]];
      batch_rows.push_back(sequence.first_row + (forward ? step : sequence.length - 1 - step));
      predecessors.push_back(starts_[step] + slot);
    }
    starts_.push_back(slots + static_cast<int>(batch_rows.size()));
  }
  from_batch.Assign(batch_rows, rows, device);
  to_batch.Assign(Inverse(batch_rows, rows), rows, device);
  previous.Assign(predecessors, slots + rows, device);
  if (device.GetBackend().Recurrent() != nullptr) {
    next.Assign(Inverse(predecessors, slots + rows), rows, device);
    std::vector<int> table;
    for (int step = -1; step < NumSteps(); ++step) table.push_back(RowsBefore(step));
    for (const int index : by_length) table.push_back(sequences[index].length);
    schedule.Assign(ViewOf(table), DataType::kInt32, device);
  }

  const int streams = layout.NumStreams();
  std::vector<int> first_slots(streams, -1);
  std::vector<int> last_slots(streams);
  std::vector<int> last_rows(streams);
  const std::vector<int> slot_of = Inverse(by_length, slots);
  for (int index = 0; index < slots; ++index) {
    const int stream = sequences[index].stream;
    if (first_slots[stream] < 0) first_slots[stream] = slot_of[index];
    last_slots[stream] = slot_of[index];
    last_rows[stream] = starts_[sequences[index].length] + slot_of[index];
  }
  streams_from_initial.Assign(first_slots, slots, device);
  initial_from_streams.Assign(Inverse(first_slots, slots), streams, device);
  streams_from_history.Assign(last_rows, slots + rows, device);
  history_from_streams.Assign(Inverse(last_rows, slots + rows), streams, device);
  streams_from_final.Assign(last_slots, slots, device);
  final_from_streams.Assign(Inverse(last_slots, slots), streams, device);
}

int TimeOrder::FirstSlotOf(int share, int shares) const {
  return static_cast<int>(
      std::ranges::lower_bound(rows_before_slot_, int64_t{NumRows()} * share / shares) -
      rows_before_slot_.begin());
}

}  // namespace linnet
